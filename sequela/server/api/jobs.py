"""Refits, and what waits in the inbox."""

# The response types have bases made at run time, from the tables.
# mypy: disable-error-code="misc, valid-type"

from operator import itemgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from omop_adapter.schema.results import live
from sequela.server import reading
from sequela.server.api.shapes import Given, IdInPath, Moment, Page, Paging, Reader, Reviewer, columns_of
from sequela.server.hospital import Hospital, hospital_of

router = APIRouter(prefix="/api", tags=["Jobs"])


class Job(columns_of(live.Job)):
    """Work that the server does beside its notifications."""


class NewJob(Given):
    kind: Literal["refit"] = Field("refit", description="A refit learns the model again from all patients.")


class Backlog(BaseModel):
    """Acknowledged changes of one kind that are not applied yet."""

    kind: str = Field(description="resource, delete, fetch or poll.")
    messages: int
    oldest: Moment = Field(description="When the oldest arrived.")


@router.get("/jobs", response_model=Page[Job])
def list_jobs(request: Request, caller: Reader, asked: Annotated[Paging, Query()]) -> Any:
    """Every job, the newest first. Needs `read`."""
    with hospital_of(request).reading() as db:
        rows = db.fetch("server/jobs", job_id=None, skipped=asked.offset, most=asked.limit).to_pylist()
        return reading.Page(rows, db.count("results.job"), asked.offset, asked.limit)


@router.post("/jobs", response_model=Job, status_code=202)
def submit_job(request: Request, response: Response, caller: Reviewer, job: NewJob) -> Any:
    """Ask for a job. Location says where to follow it. Needs `review`."""
    hospital = hospital_of(request)
    job_id = hospital.worker.submit(job.kind, requested_by=caller.name)
    response.headers["Location"] = f"/api/jobs/{job_id}"
    return _job(hospital, job_id)


@router.get("/jobs/{job_id}", response_model=Job)
def get_job(request: Request, caller: Reader, job_id: IdInPath) -> Any:
    """One job. Needs `read`."""
    return _job(hospital_of(request), job_id)


@router.get("/inbox", response_model=list[Backlog])
def get_backlog(request: Request, caller: Reader) -> Any:
    """What waits in the inbox. It is empty once every notification is applied. Needs `read`."""
    with hospital_of(request).reading() as db:
        return sorted(db.fetch("server/backlog").to_pylist(), key=itemgetter("kind"))


def _job(hospital: Hospital, job_id: int) -> reading.Row:
    with hospital.reading() as db:
        found = db.fetch("server/jobs", job_id=job_id, skipped=0, most=1).to_pylist()
    if not found:
        raise HTTPException(404, "There is no such job.")
    return found[0]
