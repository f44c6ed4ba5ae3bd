"""A whole kernel from one seed, with its types, constants and functions, and what its work-items do together."""

from collections.abc import Iterable
from random import Random

from data_types import BOOL, INTEGERS, NUMBERS, UNSIGNED, Array, Field, Record, Scalar, Type
from expressions import Function, Place
from statements import DEPTH, Statements

GROUP_SHAPES = [[64], [64], [40], [96], [128], [5, 8], [2, 3, 12]]


class Kernel(Statements):
    def __init__(self, seed: int) -> None:
        super().__init__(Random(seed))
        self.seed = seed
        self.shape = self.random.choice(GROUP_SHAPES)
        # Arrays in local memory, with an element for each work-item.
        self.tiles: list[tuple[str, Type]] = []

    def source(self) -> str:
        declarations = [self.record() for _ in range(self.random.randint(1, 2))]
        declarations += [self.constant() for _ in range(self.random.randint(1, 2))]
        declarations += [self.function() for _ in range(self.random.randint(0, 2))]
        argument = self.random.choice([*self.records, self.any_type(1024)])
        size = self.random.choice([0, 0, 0, 8, 16, 32]) if len(self.shape) == 1 else 0
        return "\n".join(
            [
                f"namespace seed_{self.seed} {{",
                *declarations,
                "struct Kernel {",
                f"static constexpr int dimensions = {len(self.shape)}, sub_group_size = {size};",
                f"using Argument = {argument.name};",
                f"static void run(Item<dimensions>& item, const Argument& argument) {{\n{self.body(argument)}\n}}",
                "};",
                f"const Case<Kernel> added({self.seed}, {{{', '.join(map(str, self.shape))}}}, {self.literal(argument)});",
                "}\n",
            ]
        )

    def record(self) -> str:
        fields = [
            Field(f"m{number}", UNSIGNED[32], self.random.randint(1, 20))
            if self.chance(0.15)
            else Field(f"m{number}", self.any_type(32))
            for number in range(self.random.randint(1, 4))
        ]
        record = Record(self.fresh("Record"), tuple(fields))
        self.records.append(record)
        members = " ".join(
            f"{it.type.name} {it.name}{f' : {it.width}' if it.width else ''};" for it in fields
        )
        mixes = " ".join(f"generated::mix(hash, it.{field.name});" for field in fields)
        return f"struct {record.name} {{ {members} void mix_into(uint64_t& hash) const {{ auto& it = *this; {mixes} }} }};"

    def constant(self) -> str:
        """A table, and sometimes another of pointers into it."""
        kind, name = Array(self.any_type(32), self.random.randint(2, 5)), self.fresh("table")
        text = f"constexpr {kind.name} {name} = {self.literal(kind)};"
        self.variables.append(Place(name, kind, is_writable=False))
        if self.chance(0.5):
            targets = ", ".join(f"&{name}.at[{self.index(kind.length, 0)}]" for _ in range(3))
            text += f"\nconstexpr const {kind.element.name}* {name}_pointers[] = {{{targets}}};"
            self.variables.append(Place(f"(*{name}_pointers[selector % 3])", kind.element, is_writable=False))
        return text

    def function(self) -> str:
        result, parameters = self.any_type(), tuple(self.any_type() for _ in range(self.random.randint(1, 3)))
        function, is_pure = Function(self.fresh("function"), result, parameters), self.chance(0.6)
        places = [Place(self.fresh("a"), kind) for kind in parameters]
        listed = ", ".join(f"{place.type.name} {place.text}" for place in places)
        start = "uint64_t hash = 1; " + "".join(f"mix(hash, {it.text}); " for it in places)
        start += "const uint32_t selector = hash >> 9;"
        places.append(Place("hash", UNSIGNED[64], is_writable=False))
        with self.scope(*places, *([] if is_pure else [Place("(*target)", result)])):
            give = "return {}" if is_pure else "return void(*target = {})"
            self.exits = [give.format(self.value(result, 1))]
            body = f"{{\n{start}\n{self.statement(1)}\n{self.statement(0)}\n{give.format(self.value(result, DEPTH))};\n}}"
        (self.functions if is_pure else self.procedures).append(function)
        inlining = self.random.choice(["[[gnu::noinline]] ", "[[gnu::noinline]] ", ""])
        if is_pure:
            return f"{inlining}static {result.name} {function.name}({listed}) {body}"
        return f"{inlining}static void {function.name}({result.name}* target, {listed}) {body}"

    def body(self, argument: Type) -> str:
        lines = ["uint64_t hash = item.input(); const uint32_t selector = hash >> 9;"]
        self.variables += [Place("hash", UNSIGNED[64], False), Place("argument", argument, False)]
        lines.append("mix(hash, argument);")
        lines += [self.declared(it, self.converted("hash", it)) for it in self.random.sample(NUMBERS, 2)]
        kind = self.any_type()
        lines.append(f"auto& in_global = item.global<{kind.name}>(); in_global = {self.value(kind, 1)};")
        self.variables.append(Place("in_global", kind))
        for source in self.random.sample(["static_local", "accessor_local"], self.random.randint(0, 2)):
            kind, name = self.any_type(), self.fresh("tile")
            lines.append(
                f"auto* {name} = item.{source}<{kind.name}>(); {name}[item.id] = {self.value(kind, 1)};"
            )
            self.tiles.append((name, kind))
            self.variables.append(Place(f"{name}[item.id]", kind))
        if self.chance(0.5):
            self.counters = [
                ("item.in_device_memory", "global_space"),
                ("item.in_shared_memory", "global_space"),
            ]
        has_local_counters = bool(self.counters) and self.chance(0.4)
        if has_local_counters:
            lines.append("Counters* counters = item.local_counters();")
            self.counters.append(("counters", "local_space"))
        lasting = [place for place in self.variables if place.is_writable]

        steps = [self.step() for _ in range(self.random.randint(4, 7))]
        lasting += [place for place in self.variables[-4:] if place.is_writable and place not in lasting]
        steps.append(" ".join(f"mix(hash, {place.text});" for place in lasting))
        if has_local_counters:
            steps.append("item.barrier(); mix(hash, counters->cell(item.id));")
        return "\n".join(
            [*lines, *(f"{step}\nitem.note({number}, hash);" for number, step in enumerate(steps))]
        )

    def step(self) -> str:
        """A statement that all work-items of a work-group reach together."""
        if self.chance(0.65):
            return self.statement(2)
        if self.chance(0.75):
            return self.cooperation()
        name = self.fresh("round")
        with self.scope():
            return f"for (uint32_t {name} = 0; {name} <= item.group_id; ++{name}) {{\n{self.cooperation()}\n{self.statement(0)}\n}}"

    def cooperation(self) -> str:
        choice = self.random.choice
        if self.tiles and self.chance(0.4):
            (tile, kind), other = choice(self.tiles), self.value(UNSIGNED[32], 1)
            return f"item.barrier(); {self.declared(kind, f'{tile}[{other} % item.size]')} item.barrier();"
        # Which work-items share a sub-group is only plain in one dimension.
        group = choice(["group()", "sub_group()", "sub_group()"] if len(self.shape) == 1 else ["group()"])
        if self.chance(0.15):
            return self.declared(
                BOOL, f"item.{group}.{choice(['any', 'all', 'none'])}({self.value(BOOL, DEPTH)})"
            )
        if self.chance(0.45):
            kind = choice(NUMBERS)
            moves = ["broadcast", *["select", "shift_left", "shift_right", "permute"] * (group != "group()")]
            move = choice(moves)
            where = self.value(UNSIGNED[32], 1) if move == "select" else self.index(40, 0)
            return self.declared(kind, f"item.{group}.{move}({self.value(kind, 1)}, {where})")
        return self.combination(group, choice(NUMBERS))

    def combination(self, group: str, kind: Scalar) -> str:
        operations = ["plus", "minimum", "maximum"]
        operations += ["bit_and", "bit_or", "bit_xor"] * (kind in INTEGERS)
        operations += ["multiplies"] * (kind in (UNSIGNED[32], UNSIGNED[64]))
        operation, value = self.random.choice(operations), self.value(kind, 1)
        if kind.is_float or (kind.is_signed and operation == "plus"):
            # These sums neither round nor overflow.
            value = self.converted(
                f"({self.value(UNSIGNED[8], 1)} % {2 if kind.bits == 8 else 8} & item.id)", kind
            )
        algorithm = self.random.choice(["reduce", "inclusive_scan", "exclusive_scan"])
        return self.declared(kind, f"item.{group}.{algorithm}({value}, sycl::{operation}<{kind.name}>())")


def program(seeds: Iterable[int]) -> str:
    """The source of a program that runs the kernel of each seed, on the device and on the host."""
    head = '#include "harness.hpp"\nusing namespace generated;\n\n'
    return head + "\n".join(Kernel(seed).source() for seed in seeds)
