"""The JSON API, and its description."""

from fastapi import APIRouter

from sequela.server.api import administration, documentation, findings, jobs, opinions
from sequela.server.api.shapes import REFUSALS

router = APIRouter()
for _part in (findings, opinions, jobs, administration):
    router.include_router(_part.router, responses=REFUSALS)
router.include_router(documentation.router)
