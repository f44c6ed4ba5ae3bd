"""Random statements of one work-item: variables, pointers, control flow, calls and atomics."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random

from data_types import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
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
    size_bound,
)
from expressions import Expressions, Function, Place

DEPTH = 2
# Each takes icpx long to instantiate, so all kernels share these.
SYCL_VECTORS = [
    (HALF, 2),
    (HALF, 8),
    (FLOAT, 3),
    (DOUBLE, 2),
    (UNSIGNED[8], 16),
    (SIGNED[16], 3),
    (SIGNED[64], 4),
]
# As in `Counters` of harness.hpp.
ATOMIC_TYPES = [SIGNED[32], UNSIGNED[32], SIGNED[64], UNSIGNED[64], FLOAT, DOUBLE]
UPDATES = ["fetch_add", "fetch_sub", "fetch_min", "fetch_max", "fetch_and", "fetch_or", "fetch_xor"]


class Statements(Expressions):
    """Each statement mixes what it computes into `hash`, or leaves it in a variable."""

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.records: list[Record] = []
        # These change what their first parameter points to, which has their `result` type.
        self.procedures: list[Function] = []
        # Where `Counters` are in scope: a pointer to them, and its address space.
        self.counters: list[tuple[str, str]] = []
        # The statements that may leave the current block early.
        self.exits: list[str] = []
        self.names = 0

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    @contextmanager
    def scope(self, *variables: Place, exits: list[str] | None = None) -> Iterator[None]:
        outer = self.variables, self.exits
        self.variables, self.exits = [*self.variables, *variables], self.exits if exits is None else exits
        yield
        self.variables, self.exits = outer

    def any_type(self, max_bytes: int = 128) -> Type:
        choice = self.random.choice
        scalar = choice([*NUMBERS, BOOL])
        vector = Vector(choice(VECTOR_ELEMENTS), choice(VECTOR_LENGTHS))
        elements: list[Type] = [scalar, scalar, vector, *self.records]
        array = Array(choice(elements), self.random.randint(2, 7))
        kinds: list[Type] = [scalar, scalar, scalar, vector, vector, array, *self.records]
        return choice([kind for kind in kinds if size_bound(kind) <= max_bytes])

    def any_place(self, writable: bool = False) -> Place:
        place = self.random.choice([it for it in self.variables if it.is_writable or not writable])
        while not isinstance(place.type, Scalar) and self.chance(0.6):
            place = self.part(place, DEPTH)
        return place

    def declared(self, kind: Type, value: str) -> str:
        name = self.fresh("v")
        self.variables.append(Place(name, kind))
        return f"{kind.name} {name} = {value}; mix(hash, {name});"

    def block(self, nesting: int, *variables: Place, exits: list[str] | None = None) -> str:
        with self.scope(*variables, exits=exits):
            return (
                "{\n" + "\n".join(self.statement(nesting) for _ in range(self.random.randint(1, 2))) + "\n}"
            )

    def statement(self, nesting: int) -> str:
        simple: list[Callable[[], str]] = [self.declaration, self.assignment] * 3
        simple += [self.pointer, self.byte_copy, self.call, self.sycl_vector, self.early_exit]
        simple += [self.atomic] * bool(self.counters) * 2
        if nesting > 0 and self.chance(0.35):
            return self.random.choice([self.branch, self.loop, self.switch, self.jump])(nesting - 1)
        return self.random.choice(simple)()

    def declaration(self) -> str:
        kind = self.any_type()
        return self.declared(kind, self.value(kind, DEPTH))

    def assignment(self) -> str:
        place = self.any_place(writable=True)
        return f"{place.text} = {self.value(place.type, DEPTH)};"

    def pointer(self) -> str:
        """To one of two places, which may be in different address spaces."""
        first = self.any_place()
        second = self.place(first.type, 1)
        if not second or not first.has_address or not second.has_address:
            return self.assignment()
        name, is_writable = self.fresh("p"), first.is_writable and second.is_writable
        target = f"{self.value(BOOL, 1)} ? &{first.text} : &{second.text}"
        self.variables.append(Place(f"(*{name})", first.type, is_writable))
        declaration = f"{'' if is_writable else 'const '}{first.type.name}* {name} = {target};"
        return f"{declaration} mix(hash, *{name}); mix(hash, {name} == &{first.text});"

    def byte_copy(self) -> str:
        length, name = self.random.choice([9, 24, 40]), self.fresh("bytes")
        kind = Array(UNSIGNED[8], length)
        text = f"{kind.name} {name} = {self.literal(kind)};"
        self.variables.append(Place(name, kind))
        to, start, count = (self.index(length // 2, 1) for _ in range(3))
        calls = [
            f"__builtin_memmove({name}.at + {to}, {name}.at + {start}, {count})",
            f"__builtin_memset({name}.at + {to}, {self.value(UNSIGNED[8], 1)}, {count})",
            f"__builtin_memcpy({name}.at + {to}, &hash, {self.index(5, 1)})",
        ]
        return f"{text} {self.random.choice(calls)}; mix(hash, {name});"

    def call(self) -> str:
        procedure = self.random.choice(self.procedures) if self.procedures else None
        target = self.place(procedure.result, 1, writable=True) if procedure else None
        if not procedure or not target or not target.has_address:
            return self.declaration()
        arguments = [f"&{target.text}", *(self.value(kind, 1) for kind in procedure.parameters)]
        return f"{procedure.name}({', '.join(arguments)});"

    def sycl_vector(self) -> str:
        element, length = self.random.choice(SYCL_VECTORS)
        kind = f"sycl::vec<{element.name}, {length}>"
        first, second = (f"{kind}({', '.join(self.value(element, 0) for _ in range(length))})" for _ in "ab")
        if element.is_float:
            patterns = ["{} + {}", "product({}, {})", "sycl::floor({}) - sycl::fabs({})", "{} < {}"]
        else:
            patterns = ["{} ^ {}", "sycl::max({}, {})", "sycl::add_sat({}, {})", "sycl::mul_hi({}, {})"]
        patterns.append("{}.convert<float>()")
        return f"mix(hash, {self.random.choice(patterns).format(first, second)});"

    def early_exit(self) -> str:
        if not self.exits:
            return self.assignment()
        return f"if ({self.value(BOOL, 1)}) {self.random.choice(self.exits)};"

    def atomic(self) -> str:
        choice = self.random.choice
        kind, (counters, space) = choice(ATOMIC_TYPES), choice(self.counters)
        update = choice(UPDATES[:4] if kind.is_float else UPDATES)
        # Sums of small whole numbers are the same in any order.
        value = f"{kind.name}({self.value(SIGNED[8], 1)})" if kind.is_float else self.value(kind, 1)
        order = f"sycl::memory_order::{choice(['relaxed', 'relaxed', 'acq_rel'])}"
        if self.chance(0.3):
            # A cell of the work-item's own also has one right old value.
            cell = f"Atomic<{kind.name}, generic_space>(item.own->of<{kind.name}>()[0])"
            if self.chance(0.3):
                return f"mix(hash, swap_if({cell}, {value}, {self.value(BOOL, 1)}));"
            return f"mix(hash, {cell}.{choice([update, 'exchange'])}({value}, {order}));"
        scope = choice(["work_group"] if space == "local_space" else ["device", "system"])
        cell = f"{counters}->of<{kind.name}>()[{UPDATES.index(update)}]"
        reference = f"Atomic<{kind.name}, {choice([space, 'generic_space'])}>({cell})"
        return f"{reference}.{update}({value}, {order}, sycl::memory_scope::{scope});"

    def branch(self, nesting: int) -> str:
        text = f"if (__builtin_expect({self.value(BOOL, DEPTH)}, 1)) {self.block(nesting)}"
        return f"{text} else {self.block(nesting)}" if self.chance(0.5) else text

    def loop(self, nesting: int) -> str:
        name, count = self.fresh("i"), self.index(5, DEPTH)
        counter = Place(name, UNSIGNED[32], is_writable=False)
        body = self.block(nesting, counter, exits=[*self.exits, "break", "continue"])
        if self.chance(0.3):
            return f"uint32_t {name} = {count}; do {body} while ({name}-- > 0);"
        return f"for (uint32_t {name} = 0, end = {count}; {name} < end; ++{name}) {body}"

    def switch(self, nesting: int) -> str:
        kind = self.random.choice([SIGNED[8], UNSIGNED[32], SIGNED[64]])
        labels = [f"case {label}" for label in self.random.sample(range(6), 2)] + ["default"]
        self.random.shuffle(labels)
        cases = [f"{label}: {self.block(nesting)} {'break;' * self.chance(0.7)}" for label in labels]
        return f"switch ({self.value(kind, 1)} % 6) {{\n" + "\n".join(cases) + "\n}"

    def jump(self, nesting: int) -> str:
        label = self.fresh("after")
        return f"{self.block(nesting, exits=[*self.exits, *[f'goto {label}'] * 2])} {label}:;"
