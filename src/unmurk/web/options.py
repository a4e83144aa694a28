"""The options of `unmurk enhance`, as a request gives them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from unmurk.batch.jobs import Settings
from unmurk.files import CODECS, FileOptions, check_target, output_suffix
from unmurk.settings import CONTROLS


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    task: Literal["auto", "dark", "haze", "both"] = "auto"
    strength: Annotated[float, Field(ge=0, le=CONTROLS["strength"].limits[1], description="0 is the original.")] = 1.0
    fast: Annotated[bool, Field(description="Skip the removal of noise.")] = False
    # Names only: a client may not point the server at a folder.
    model: Literal["dark", "haze", "rsend", "atrous"] | None = None
    format: Annotated[
        str | None, Field(pattern=r"^\.?\w{1,8}$", description="The result's suffix, such as png or mkv.")
    ] = None
    compare: Annotated[bool, Field(description="Answer with a JPEG of before and after, side by side.")] = False
    strip_metadata: Annotated[bool, Field(description="Drop EXIF, GPS, XMP and IPTC.")] = False
    compatible: Annotated[bool, Field(description="Clips as 8-bit H.264 MP4, and HEIC or RAW as JPEG.")] = False
    codec: Annotated[str | None, Field(description=f"For clips: {', '.join(CODECS)}.")] = None
    quality: Annotated[int | None, Field(ge=1, le=100, description="For clips and lossy pictures.")] = None

    @property
    def files(self) -> FileOptions:
        return FileOptions(self.strip_metadata, self.compatible, self.codec, self.quality)

    def over(self, server: Settings) -> Settings:
        """These options, with the server's device, and its model if they name none."""
        return Settings(self.task, self.strength, self.fast, self.model or server.model, server.device, self.files)

    def suffix_for(self, name: str) -> str:
        suffix = f".{self.format.lstrip('.')}" if self.format else output_suffix(name, self.files)
        check_target(name, f"result{suffix}", self.files)
        return suffix
