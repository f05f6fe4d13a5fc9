"""The pages that a drug-safety pharmacist works in. See docs/reference/dashboard.md."""

from fastapi import APIRouter

from sequela.server.dashboard import cases, downloads, insights, patients, review, signals

router = APIRouter(include_in_schema=False)
for _pages in (signals, cases, review, patients, insights, downloads):
    router.include_router(_pages.router)
