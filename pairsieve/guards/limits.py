"""How much one request, job, file or row may bring."""

from pydantic import BaseModel, ConfigDict, Field

MB = 1_000_000
MOST_ROWS = 2**31 - 1  # row numbers are packed in 31 bits


class Limits(BaseModel):
    """Set by the operator as `PAIRSIEVE_LIMITS__NAME`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    upload_bytes: int = Field(50_000 * MB, gt=0, description="One uploaded file.")
    json_bytes: int = Field(256 * MB, gt=0, description="One JSON request body.")
    inline_pairs: int = Field(10_000, gt=0, description="Pairs written into one request.")
    image_bytes: int = Field(64 * MB, gt=0, description="One image file.")
    image_pixels: int = Field(200_000_000, gt=0, description="Width times height of one image.")
    decode_seconds: float = Field(60, gt=0, description="Decoding one image.")
    caption_chars: int = Field(100_000, gt=0, description="Characters in one caption.")
    unpacked_bytes: int = Field(200_000 * MB, gt=0, description="What one compressed file may unpack to.")
    job_rows: int = Field(2_000_000_000, gt=0, le=MOST_ROWS, description="Rows of one job.")
    undivided_rows: int = Field(5_000_000, gt=0, description="Rows of a job that one task must hold whole.")
    active_jobs: int = Field(200, gt=0, description="Jobs queued or running at once.")
    waiting_scores: int = Field(1_000, gt=0, description="Calls to /v1/score waiting at once.")
