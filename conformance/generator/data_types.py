"""The C++ types that generated kernels compute with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    name: str
    bits: int
    is_signed: bool = False
    is_float: bool = False


@dataclass(frozen=True)
class Vector:
    """One of clang's vectors, of which sycl::vec is made."""

    element: Scalar
    length: int

    @property
    def name(self) -> str:
        return f"Vector<{self.element.name}, {self.length}>"


@dataclass(frozen=True)
class Array:
    element: "Type"
    length: int

    @property
    def name(self) -> str:
        return f"Array<{self.element.name}, {self.length}>"


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    # Of a bit-field.
    width: int | None = None


@dataclass(frozen=True)
class Record:
    name: str
    fields: tuple[Field, ...]


Type = Scalar | Vector | Array | Record

BOOL = Scalar("bool", 8)
SIGNED = {bits: Scalar(f"int{bits}_t", bits, is_signed=True) for bits in (8, 16, 32, 64)}
UNSIGNED = {bits: Scalar(f"uint{bits}_t", bits) for bits in (8, 16, 32, 64)}
HALF, FLOAT, DOUBLE = (
    Scalar(name, bits, is_signed=True, is_float=True)
    for name, bits in [("sycl::half", 16), ("float", 32), ("double", 64)]
)
INTEGERS = [*SIGNED.values(), *UNSIGNED.values()]
FLOATS = [HALF, FLOAT, DOUBLE]
NUMBERS = [*INTEGERS, *FLOATS]
# The host computes clang's vectors of halves in more precision, so only sycl::vec has halves here.
VECTOR_ELEMENTS = [*INTEGERS, FLOAT, DOUBLE]
VECTOR_LENGTHS = [2, 3, 4, 8, 16]


def size_bound(kind: Type) -> int:
    """At least the size in bytes, whatever the padding."""
    match kind:
        case Scalar():
            return kind.bits // 8
        case Vector():
            return size_bound(kind.element) * (4 if kind.length == 3 else kind.length)
        case Array():
            return size_bound(kind.element) * kind.length
        case Record():
            return len(kind.fields) * max(size_bound(field.type) for field in kind.fields)


def contains(whole: Type, part: Type) -> bool:
    match whole:
        case _ if whole == part:
            return True
        case Vector() | Array():
            return contains(whole.element, part)
        case Record():
            return any(contains(field.type, part) for field in whole.fields)
    return False
