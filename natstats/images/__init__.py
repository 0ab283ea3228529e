"""Reading files and arrays, and drawing patches from them."""

from natstats.images.read_log import COPY, EncodingKind, ReadLog, Remark, in_brief

__all__ = ["COPY", "EncodingKind", "ReadLog", "Remark", "in_brief"]
