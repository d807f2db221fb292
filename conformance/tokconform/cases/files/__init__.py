"""Cases in files: users' corpora, and test vectors."""

from tokconform.cases.files.formats import CORPUS_FORMATS
from tokconform.cases.files.options import ReadOptions
from tokconform.cases.files.parts import FilePart
from tokconform.cases.files.reading import file_parts
from tokconform.cases.files.writing import VECTOR_FORMATS, Written, write_cases, write_vectors

__all__ = [
    "CORPUS_FORMATS",
    "VECTOR_FORMATS",
    "FilePart",
    "ReadOptions",
    "Written",
    "file_parts",
    "write_cases",
    "write_vectors",
]
