"""Cases in files: users' corpora, and test vectors."""

from tokconform.corpus_files.formats import CORPUS_FORMATS
from tokconform.corpus_files.options import ReadOptions
from tokconform.corpus_files.parts import FilePart
from tokconform.corpus_files.reading import file_parts
from tokconform.corpus_files.writing import VECTOR_FORMATS, Written, write_cases, write_vectors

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
