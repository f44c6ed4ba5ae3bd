"""Random expressions. None has a side effect, and each has one right value, to the last bit."""

from dataclasses import dataclass
from random import Random

from data_types import (
    BOOL,
    FLOATS,
    HALF,
    INTEGERS,
    NUMBERS,
    SIGNED,
    UNSIGNED,
    VECTOR_ELEMENTS,
    VECTOR_LENGTHS,
    Array,
    Record,
    Scalar,
    Type,
    Vector,
    contains,
)

# In the patterns below, T is the type, U its unsigned twin, and W an unsigned type that is not promoted to int.
# `a`, `b` and `c` are operands of the type, `n` is less than its number of bits.
INTEGER_PATTERNS = [
    *[f"{{W}}({{a}}) {operator} {{W}}({{b}})" for operator in "++--**"],
    *[f"{{a}} {operator} {{b}}" for operator in "&|^"],
    "~{a}",
    "-{W}({a})",
    "{W}({a}) << {n}",
    "{a} >> {n}",
    "quotient<{T}>({a}, {b})",
    "modulus<{T}>({a}, {b})",
    "{a} / {T}(7)",
    "{a} % {T}(10)",
    # icpx cannot make SPIR-V of these for other signed types.
    "checked_add<int32_t>({a}, {b})",
    "checked_add<int64_t>({a}, {b})",
    "checked_add<{U}>({a}, {b})",
    "checked_sub<{U}>({a}, {b})",
    "checked_mul<{U}>({a}, {b})",
    "__builtin_popcountll({U}({a}))",
    "__builtin_clzll({U}({a}) | 1)",
    "__builtin_ctzll({U}({a}) | 1ull << 63)",
    "__builtin_bitreverse{bits}({a})",
    "__builtin_rotateleft{bits}({a}, {b})",
    "__builtin_rotateright{bits}({a}, {b})",
    "__builtin_bswap64({a}) >> {n}",
    "__builtin_bswap32({a}) ^ __builtin_bswap16({b})",
    *[f"sycl::{name}({{a}})" for name in ("clz", "ctz", "popcount")],
    *[
        f"sycl::{name}({{a}}, {{b}})"
        for name in ("add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "min", "max")
    ],
    *[f"sycl::{name}({{U}}({{a}}), {{U}}({{b}}))" for name in ("abs_diff", "rotate")],
    "sycl::bitselect({a}, {b}, {c})",
    "sycl::clamp({a}, {T}(3), {T}(100))",
    "sycl::mul24(int32_t(int16_t({a})), int32_t(int8_t({b})))",
    "sycl::upsample(uint16_t({a}), uint16_t({b}))",
]
FLOAT_PATTERNS = [
    *[f"{{a}} {operator} {{b}}" for operator in "++--"],
    *["product({a}, {b})"] * 2,
    "-{a}",
    *[f"sycl::{name}({{a}})" for name in ("fabs", "floor", "ceil", "trunc", "rint", "round")],
    # The sign of a NaN is open, and so is the smaller of two zeros. Adding zero makes both zeros one.
    "sycl::copysign({a}, number({b}))",
    "sycl::fmin(number({a}), number({b})) + {T}(0)",
    "sycl::fmax(number({a}), number({b})) + {T}(0)",
    "sycl::ldexp({a}, int({n}) - 8)",
    "sycl::fmod({a}, {b})",
    "sycl::bit_cast<{T}>({U}(bits({a}) ^ {U}(1) << {n}))",
]
# For halves these are not exact, on the device or on the host.
WIDE_FLOAT_PATTERNS = ["{a} / {b}", "{a} / {b}", "sycl::sqrt({a})", "sycl::fma({a}, {b}, {c})"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
INTEGER_VECTOR_PATTERNS = [
    *[f"{{U}}({{a}}) {operator} {{U}}({{b}})" for operator in "+-*"],
    *[f"{{a}} {operator} {{b}}" for operator in "&|^"],
    *[f"{{a}} {operator} {{b}}" for operator in COMPARISONS],
    "~{a}",
    "{U}({a}) << ({U}({b}) & {U}({bits} - 1))",
    "{a} >> ({b} & {T}({bits} - 1))",
    "{a} / (({b} & {T}(63)) | {T}(1))",
    "{a} % (({b} & {T}(63)) | {T}(1))",
    *[f"__builtin_elementwise_{name}({{a}}, {{b}})" for name in ("min", "max", "add_sat", "sub_sat")],
]
FLOAT_VECTOR_PATTERNS = [*[f"{{a}} {operator} {{b}}" for operator in "+-*/"], "-{a}"]
FLOAT_LITERALS = ["0.0", "-0.0", "1.0", "-1.5", "0.1", "2.5", "255.0", "1e-3", "65504.0", "0x1p-20"]
EXTREME_LITERALS = {
    16: ["0x1p-24", "0x1p-14"],
    32: ["0x1p-149", "0x1.8p-130", "3e38", "-1e38"],
    64: ["0x1p-1074", "1e308", "-1e-308"],
}


@dataclass(frozen=True)
class Place:
    """A variable, or a part of one."""

    text: str
    type: Type
    is_writable: bool = True
    has_address: bool = True


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    parameters: tuple[Type, ...]


class Expressions:
    def __init__(self, random: Random) -> None:
        self.random = random
        # What is in scope.
        self.variables: list[Place] = []
        # These have no side effects.
        self.functions: list[Function] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def literal(self, kind: Type) -> str:
        choice = self.random.choice
        match kind:
            case Scalar() if kind == BOOL:
                return choice(["false", "true"])
            case Scalar(is_float=True):
                fraction = float(self.random.randint(-4000, 4000) / 16).hex()
                return (
                    f"{kind.name}({choice([*FLOAT_LITERALS, *EXTREME_LITERALS[kind.bits], *[fraction] * 8])})"
                )
            case Scalar():
                top, arbitrary = 1 << kind.bits - 1, self.random.getrandbits(kind.bits)
                value = choice([0, 1, top - 1, top, 2 * top - 1, arbitrary % 64, *[arbitrary] * 4])
                return f"{kind.name}({value:#x}u)"
        return self.aggregate(kind, [self.literal(part) for part in parts_of(kind)])

    def aggregate(self, kind: Type, parts: list[str]) -> str:
        if isinstance(kind, Record):
            masks = [f" & {(1 << field.width) - 1}u" if field.width else "" for field in kind.fields]
            parts = [part + mask for part, mask in zip(parts, masks, strict=True)]
        braces = "{{%s}}" if isinstance(kind, Array) else "{%s}"
        return kind.name + braces % ", ".join(parts)

    def index(self, length: int, depth: int) -> str:
        if depth <= 0 or self.chance(0.4):
            return str(self.random.randrange(length))
        return f"{self.value(UNSIGNED[32], depth - 1)} % {length}"

    def place(self, kind: Type, depth: int, writable: bool = False) -> Place | None:
        """A place of this type, if one is in scope."""
        wholes = [it for it in self.variables if contains(it.type, kind) and (it.is_writable or not writable)]
        if not wholes:
            return None
        place = self.random.choice(wholes)
        while place.type != kind:
            place = self.part(place, depth, kind)
        return place

    def part(self, whole: Place, depth: int, wanted: Type | None = None) -> Place:
        match whole.type:
            case Record(fields=fields):
                field = self.random.choice([it for it in fields if not wanted or contains(it.type, wanted)])
                return Place(f"{whole.text}.{field.name}", field.type, whole.is_writable, not field.width)
            case Array(element=element, length=length):
                return Place(f"{whole.text}.at[{self.index(length, depth)}]", element, whole.is_writable)
            case Vector(element=scalar, length=length):
                return Place(f"{whole.text}[{self.index(length, depth)}]", scalar, whole.is_writable, False)
        return whole

    def value(self, kind: Type, depth: int) -> str:
        """An expression of exactly this type, which needs no brackets around it."""
        functions = [function for function in self.functions if function.result == kind]
        if depth <= 0 or self.chance(0.1):
            return self.leaf(kind, depth)
        if functions and self.chance(0.4):
            function = self.random.choice(functions)
            return f"{function.name}({', '.join(self.value(it, depth - 1) for it in function.parameters)})"
        if self.chance(0.08):
            condition, first, second = (self.value(it, depth - 1) for it in (BOOL, kind, kind))
            return f"({condition} ? {first} : {second})"
        match kind:
            case Scalar():
                return f"({kind.name})({self.scalar(kind, depth - 1)})"
            case Vector():
                return f"(({kind.name})({self.vector(kind, depth - 1)}))"
        return self.leaf(kind, depth)

    def leaf(self, kind: Type, depth: int) -> str:
        place = self.place(kind, depth + 1 if self.chance(0.2) else depth)
        if place and self.chance(0.85):
            return place.text if place.has_address else f"({kind.name})({place.text})"
        if not isinstance(kind, Scalar):
            parts = [self.leaf(it, 0) if self.chance(0.3) else self.literal(it) for it in parts_of(kind)]
            return f"({self.aggregate(kind, parts)})"
        integer = self.place(self.random.choice(INTEGERS), 0) or self.place(UNSIGNED[64], 0)
        return self.converted(integer.text, kind) if integer and self.chance(0.7) else self.literal(kind)

    def converted(self, integer: str, kind: Scalar) -> str:
        if kind == BOOL:
            return f"bool({integer} & 4)"
        # In brackets, `sycl::half(float(x))` would be the type of a function.
        return f"{kind.name}((float)({integer}))" if kind == HALF else f"({kind.name})({integer})"

    def filled(self, pattern: str, kind: Scalar | Vector, depth: int) -> str:
        element = kind.element if isinstance(kind, Vector) else kind
        unsigned = UNSIGNED[element.bits]
        words = {
            "T": kind.name,
            "U": Vector(unsigned, kind.length).name if isinstance(kind, Vector) else unsigned.name,
            "W": UNSIGNED[max(element.bits, 32)].name,
            "bits": str(element.bits),
        }
        words |= {name: self.value(kind, depth) for name in "abc" if f"{{{name}}}" in pattern}
        if "{n}" in pattern:
            words["n"] = f"({self.index(element.bits, depth + 1)})"
        return pattern.format(**words)

    def scalar(self, kind: Scalar, depth: int) -> str:
        choice = self.random.choice
        if kind == BOOL:
            return self.condition(depth)
        if self.chance(0.2):
            source = choice(NUMBERS)
            operand = self.value(source, depth)
            if not source.is_float:
                return self.converted(operand, kind)
            if kind.is_float:
                return f"float({operand})" if HALF in (kind, source) else operand
            return choice([f"truncated<{kind.name}>({operand})", f"bits({operand})"])
        if not kind.is_float:
            return self.filled(choice(INTEGER_PATTERNS), kind, depth)
        return self.filled(choice(FLOAT_PATTERNS + WIDE_FLOAT_PATTERNS * (kind != HALF)), kind, depth)

    def condition(self, depth: int) -> str:
        choice = self.random.choice
        if self.chance(0.25):
            return f"{self.value(BOOL, depth)} {choice(['&&', '||', '!=', '&& !'])} {self.value(BOOL, depth)}"
        if self.chance(0.15):
            test = choice(["sycl::isnan", "sycl::isinf", "sycl::isfinite", "is_normal"])
            return f"{test}({self.value(choice(FLOATS), depth)})"
        return self.filled(f"{{a}} {choice(COMPARISONS)} {{b}}", choice(NUMBERS), depth)

    def vector(self, kind: Vector, depth: int) -> str:
        choice, element = self.random.choice, kind.element
        match self.random.randrange(10):
            case 0:
                return self.value(element, depth)
            case 1:
                source = Vector(element, choice(VECTOR_LENGTHS))
                lanes = ", ".join(str(self.random.randrange(2 * source.length)) for _ in range(kind.length))
                return self.filled(f"__builtin_shufflevector({{a}}, {{b}}, {lanes})", source, depth)
            case 2:
                source = Vector(choice(VECTOR_ELEMENTS if element.is_float else INTEGERS), kind.length)
                return f"__builtin_convertvector({self.value(source, depth)}, {kind.name})"
            case 3:
                mask = self.value(Vector(SIGNED[element.bits], kind.length), depth)
                return f"{mask} < 0 ? {self.value(kind, depth)} : {self.value(kind, depth)}"
            case 4 if kind.length != 3:
                # The same bits, cut into other integers.
                shapes = [Vector(it, length) for it in INTEGERS for length in (2, 4, 8, 16)]
                total = element.bits * kind.length
                return self.value(
                    choice([it for it in shapes if it.element.bits * it.length == total]), depth
                )
        return self.filled(
            choice(FLOAT_VECTOR_PATTERNS if element.is_float else INTEGER_VECTOR_PATTERNS), kind, depth
        )


def parts_of(kind: Type) -> list[Type]:
    match kind:
        case Record():
            return [field.type for field in kind.fields]
        case Array() | Vector():
            return [kind.element] * kind.length
    return []
