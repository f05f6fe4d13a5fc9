"""The JSON API, and its description."""

from fastapi import APIRouter

from sequela.server.api import administration, documentation, findings, health, jobs, opinions

router = APIRouter()
for _part in (health, findings, opinions, jobs, administration, documentation):
    router.include_router(_part.router)
