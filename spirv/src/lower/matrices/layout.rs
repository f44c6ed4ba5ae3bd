//! Which lane holds each element of a matrix, and at which position of its fragment.

use super::cores::{Cores, TILE};
use crate::ir::types::Type;
use crate::ir::{Binary, Predicate, Value};
use crate::lower::Unit;
use crate::lower::builder::Builder;
use crate::module::{MatrixType, MatrixUse};

/// A row in the upper 16 bits, and a column in the lower.
pub type Place = u32;

pub fn place(row: u32, column: u32) -> Place {
    row << 16 | column
}

pub fn row(place: Place) -> u32 {
    place >> 16
}

pub fn column(place: Place) -> u32 {
    place & 0xffff
}

/// Each bit of a lane's number, and each bit of a position, stands for one bit of the element's place.
#[derive(Clone, PartialEq, Eq)]
pub struct Layout {
    /// From the lowest bit. Where it is 0, two lanes hold the same elements.
    pub lanes: Vec<Place>,
    pub positions: Vec<Place>,
    /// Of a fragment.
    pub length: u32,
    /// How many lanes have an element at the last position, if not all do.
    pub last_lanes: Option<u32>,
}

/// The powers of two from `first`, below `end`.
fn bits(first: u32, end: u32) -> impl Iterator<Item = u32> {
    (0..16).map(move |shift| first << shift).take_while(move |bit| *bit < end)
}

fn in_rows(bit: u32) -> Place {
    place(bit, 0)
}

impl Layout {
    fn whole(lanes: Vec<Place>, positions: Vec<Place>) -> Self {
        Self { length: 1 << positions.len(), last_lanes: None, lanes, positions }
    }

    /// The lanes take turns at the elements, row by row.
    fn in_turns(&MatrixType { rows, columns, .. }: &MatrixType, size: u32) -> Self {
        let padded_rows = rows.max(size.div_ceil(columns));
        let mut lanes = Vec::from_iter(bits(1, columns).chain(bits(1, padded_rows).map(in_rows)));
        let (positions, elements) = (lanes.split_off(size.ilog2() as usize), rows * columns);
        Self {
            lanes,
            positions,
            length: elements.div_ceil(size),
            last_lanes: Some(elements % size).filter(|left| *left > 0),
        }
    }

    /// One tile after the other, row by row, each as the matrix cores hold a result.
    pub fn in_tiles(&MatrixType { rows, columns, .. }: &MatrixType, cores: &Cores) -> Option<Self> {
        let within = bits(1, TILE).filter(|bit| !cores.rows_of_lanes.contains(bit)).map(in_rows);
        (rows.is_power_of_two() && rows.min(columns) >= TILE).then(|| {
            Self::whole(
                bits(1, TILE).chain(cores.rows_of_lanes.iter().copied().map(in_rows)).collect(),
                within.chain(bits(TILE, columns)).chain(bits(TILE, rows).map(in_rows)).collect(),
            )
        })
    }

    /// As the matrix cores take a factor. A lane has a run of one line, which is a row of A or a column of B, and then
    /// the same for each further tile. Any order within the lines gives the same product, if both factors have it.
    pub fn of_factor(matrix: &MatrixType, cores: &Cores) -> Option<Self> {
        let is_a = matrix.role == MatrixUse::A;
        let (lines, depth) = if is_a { (matrix.rows, matrix.columns) } else { (matrix.columns, matrix.rows) };
        let (line, along) =
            (|bit| if is_a { in_rows(bit) } else { bit }, |bit| if is_a { bit } else { in_rows(bit) });
        let instruction = cores.instruction(&matrix.component)?;
        (lines.is_power_of_two() && lines >= TILE && depth.is_power_of_two() && depth >= cores.runs).then(
            || {
                let (run, lines_of_lanes) =
                    (depth / cores.runs, if is_a { instruction.rows_of_a } else { [1, 2, 4, 8] });
                let mut lanes =
                    Vec::from_iter(lines_of_lanes.map(line).into_iter().chain(bits(run, depth).map(along)));
                lanes.resize(cores.wave_size.ilog2() as usize, 0);
                Self::whole(lanes, bits(1, run).map(along).chain(bits(TILE, lines).map(line)).collect())
            },
        )
    }

    /// The place of the first lane's element at this position.
    pub fn place_at(&self, position: u32) -> Place {
        (0..).zip(&self.positions).map(|(bit, place)| (position >> bit & 1) * place).sum()
    }
}

impl Unit<'_> {
    /// A kernel that visits elements may pair those of two matrices by their positions, as `joint_matrix_copy` does,
    /// and must meet each only once. So the layout of such matrices depends on nothing but their shape.
    pub(super) fn layout(&self, matrix: &MatrixType) -> Layout {
        let is_only_a_factor =
            matrix.role != MatrixUse::Accumulator && !self.findings.visited_matrices.contains(matrix);
        let for_cores = self.cores().and_then(|cores| {
            Layout::of_factor(matrix, cores)
                .filter(|_| is_only_a_factor)
                .or_else(|| Layout::in_tiles(matrix, cores))
        });
        for_cores.unwrap_or_else(|| Layout::in_turns(matrix, self.sub_group_size))
    }

    pub(in crate::lower) fn fragment_type(&self, matrix: &MatrixType) -> Type {
        matrix.component.clone().vector(self.layout(matrix).length)
    }
}

impl Builder<'_, '_> {
    /// None if every lane has.
    pub(super) fn has_last_position(&mut self, layout: &Layout) -> Option<Value> {
        let (count, lane) = (layout.last_lanes?, self.sub_group_lane());
        Some(self.compare(Predicate::Ult, &lane, &Value::i32(count)))
    }

    /// Moves each bit of `number`, from the lowest, to the bit that its target has. A target of 0 drops it.
    pub(super) fn move_bits(&mut self, number: &Value, targets: impl Iterator<Item = u32>) -> Value {
        let moves = Vec::from_iter((0i32..).zip(targets).filter(|(_, target)| *target != 0));
        let distance = |&(bit, target): &(i32, u32)| target.ilog2() as i32 - bit;
        moves.chunk_by(|one, next| distance(one) == distance(next)).fold(Value::i32(0), |moved, together| {
            let taken =
                self.with_constant(Binary::And, number, together.iter().map(|(bit, _)| 1 << bit).sum());
            let distance = distance(&together[0]);
            let shift = if distance < 0 { Binary::LShr } else { Binary::Shl };
            let shifted = self.with_constant(shift, &taken, distance.unsigned_abs().into());
            self.binary(Binary::Or, &moved, &shifted)
        })
    }

    /// Gives each lane an element of a matrix, whichever lane holds it. Its place is `first` for the first lane, and
    /// each bit of a lane's number adds one of `steps`.
    pub(super) fn fetch(
        &mut self,
        (layout, fragment): (&Layout, &Value),
        first: Place,
        steps: &[Place],
    ) -> Value {
        let index_of =
            |places: &[Place], step: &Place| places.iter().position(|own| own == step && *own != 0);
        let number = |places: &[Place]| {
            (0..).zip(places).map(|(bit, own)| u32::from(first & own != 0) << bit).sum::<u32>()
        };
        let lane = self.sub_group_lane();
        let is_own = layout.lanes == steps && number(&layout.lanes) == 0;
        let source = (!is_own).then(|| {
            let targets = steps.iter().map(|step| index_of(&layout.lanes, step).map_or(0, |bit| 1 << bit));
            let source = self.move_bits(&lane, targets);
            self.with_constant(Binary::Or, &source, number(&layout.lanes).into())
        });

        // A shuffle moves one position for all lanes. Where lanes want different ones, each is moved, and they choose.
        let choices = Vec::from_iter(
            (0..).zip(steps).filter_map(|(bit, step)| Some((bit, index_of(&layout.positions, step)?))),
        );
        let mut found = Vec::from_iter((0..1u32 << choices.len()).map(|choice| {
            let chosen =
                (0..).zip(&choices).map(|(bit, (_, of_position))| (choice >> bit & 1) << of_position);
            let position = chosen.sum::<u32>() | number(&layout.positions);
            let element = self.component(fragment, position.min(layout.length - 1));
            source.as_ref().map_or(element.clone(), |source| self.shuffle(&element, source))
        }));
        for (of_lane, _) in choices {
            let bit = self.with_constant(Binary::And, &lane, 1 << of_lane);
            let is_clear = self.equals(&bit, 0);
            found = found.chunks(2).map(|pair| self.select(&is_clear, &pair[0], &pair[1])).collect();
        }
        found.swap_remove(0)
    }
}
