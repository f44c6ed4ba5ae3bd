//! Reductions, scans and broadcasts over a work-group.
//!
//! Each wave works by itself and leaves its total in local memory. Then each combines the totals that concern it.

use spirv::GroupOperation;

use super::builder::Builder;
use super::collectives::{Combiner, is_scan};
use super::kernel::{MAX_GROUP_SIZE, item_count};
use crate::ir::types::{I8, Space, Type};
use crate::ir::{Binary, Linkage, Predicate, SyncScope, Value};

/// So many of a kernel's operations may have local memory of their own.
pub const MAX_OWN_CELLS: usize = 4;

/// The waves' totals, once they are in local memory.
struct Totals<'a> {
    cells: &'a Value,
    ty: &'a Type,
    combiner: Combiner,
    /// For a scan, this wave's number: only those before it count.
    wave: Option<Value>,
}

impl Builder<'_, '_> {
    /// Gives `exchange` local memory with room for one value of this type from each wave.
    ///
    /// A barrier must follow before that memory is written again, so an operation that runs only once gets its own.
    fn through_local_memory(
        &mut self,
        ty: &Type,
        exchange: impl FnOnce(&mut Self, &Value) -> Value,
    ) -> Value {
        let number = self.unit.exchanges.len();
        self.unit.exchanges.push((self.name.clone(), self.code.current_block()));
        let is_own = self.unit.findings.single_exchanges.contains(&number);
        let name = if is_own {
            format!("urhip.own_totals.{number}")
        } else {
            format!("urhip.wave_totals.{}", ty.size())
        };
        let waves = MAX_GROUP_SIZE / self.unit.target.wave_size;
        let bytes = Value::undefined(&Type::Array(I8.into(), ty.size().saturating_mul(waves.into())));
        let cells = self.unit.own_variable(&name, Space::NativeLocal, Linkage::Internal, bytes, 16);
        let result = exchange(self, &cells);
        if !is_own {
            self.work_group_barrier();
        }
        result
    }

    fn work_group_barrier(&mut self) {
        self.barrier(SyncScope::WorkGroup, SyncScope::WorkGroup);
    }

    /// Gives every work-item of the work-group the value of the one for which `is_source` holds.
    pub fn broadcast(&mut self, value: &Value, is_source: &Value) -> Value {
        self.each_integer(value, |builder, bits| {
            builder.through_local_memory(&bits.ty, |builder, cell| {
                builder.if_then(is_source, |builder| builder.store(bits, cell));
                builder.work_group_barrier();
                builder.load(&bits.ty, cell)
            })
        })
    }

    /// The kernel's likeliest size gets code of its own, which need not work out each work-item's place.
    pub fn over_work_group(&mut self, combiner: Combiner, mode: GroupOperation, value: &Value) -> Value {
        self.through_local_memory(&value.ty, |builder, cells| {
            let write = |builder: &mut Self| builder.over_waves(combiner, mode, value, cells);
            match builder.known_size {
                Some(_) => write(builder),
                None => builder.with_known_size_if(builder.unit.likeliest_size(), write),
            }
        })
    }

    fn over_waves(
        &mut self,
        combiner: Combiner,
        mode: GroupOperation,
        value: &Value,
        cells: &Value,
    ) -> Value {
        let (ty, wave_size) = (&value.ty, self.unit.target.wave_size);
        let neutral = self.neutral_for_rows(combiner, ty);
        // Either way, the wave's last active lane gets its total.
        let by_scan = |builder: &mut Self| builder.scan(combiner, value, wave_size);
        let mut within_wave = if is_scan(mode) || neutral.is_none() || combiner.scans_cheaply(ty) {
            by_scan(self)
        } else {
            self.if_whole(wave_size, |builder| builder.reduce_rows(combiner, value, wave_size), by_scan)
        };

        let index = self.local_index();
        let wave = self.with_constant(Binary::UDiv, &index, wave_size.into());
        let mut writer = self.with_constant(Binary::Or, &index, (wave_size - 1).into());
        if !self.is_known_to_fill(wave_size) {
            let items = self.group_items();
            let last_item = self.with_constant(Binary::Sub, &items, 1);
            writer = self.intrinsic("umin", &writer, &[&last_item]);
        }
        let is_writer = self.compare(Predicate::Eq, &index, &writer);
        self.if_then(&is_writer, |builder| {
            let address = builder.element_address(ty, cells, &wave);
            builder.store(&within_wave, &address)
        });
        self.work_group_barrier();

        let totals = Totals { cells, ty, combiner, wave: is_scan(mode).then(|| wave.clone()) };
        let in_loop = |builder: &mut Self| builder.totals_in_loop(&totals, neutral.as_ref());
        let total = match &neutral {
            Some(neutral) => {
                self.if_whole(wave_size, |builder| builder.totals_in_lanes(&totals, neutral), in_loop)
            }
            None => in_loop(self),
        };
        if !is_scan(mode) {
            return total;
        }
        if mode == GroupOperation::ExclusiveScan {
            within_wave = self.exclude(combiner, &within_wave, value, wave_size);
        }
        let with_earlier = self.combine(combiner, &total, &within_wave);
        if neutral.is_some() {
            return with_earlier;
        }
        let is_first_wave = self.equals(&wave, 0);
        self.select(&is_first_wave, &within_wave, &with_earlier)
    }

    fn wave_count(&mut self) -> Value {
        let (items, wave_size) = (self.group_items(), u64::from(self.unit.target.wave_size));
        let rounded = self.with_constant(Binary::Add, &items, wave_size - 1);
        self.with_constant(Binary::UDiv, &rounded, wave_size)
    }

    /// Each lane reads one total, so this wave must be whole.
    fn totals_in_lanes(&mut self, totals: &Totals, neutral: &Value) -> Value {
        let most_items = self.known_size.map_or(self.unit.most_items(), item_count).min(MAX_GROUP_SIZE);
        let width = most_items.div_ceil(self.unit.target.wave_size).next_power_of_two();
        let (index, waves) = (self.local_index(), &self.wave_count());
        let (other, last) = (
            self.with_constant(Binary::URem, &index, width.into()),
            self.with_constant(Binary::Sub, waves, 1),
        );
        let written = self.intrinsic("umin", &other, &[&last]);
        let address = self.element_address(totals.ty, totals.cells, &written);
        let (found, counts) = (
            self.load(totals.ty, &address),
            self.compare(Predicate::Ult, &other, totals.wave.as_ref().unwrap_or(waves)),
        );
        let counted = self.select(&counts, &found, neutral);
        self.reduce_rows_for_all(totals.combiner, &counted, width)
    }

    /// Without a neutral value, the first wave of a scan gets its own total.
    fn totals_in_loop(&mut self, totals: &Totals, neutral: Option<&Value>) -> Value {
        let count = totals.wave.clone().unwrap_or_else(|| self.wave_count());
        let (start, first) = match neutral {
            Some(neutral) => (0, neutral.clone()),
            None => (1, self.load(totals.ty, totals.cells)),
        };
        self.count_up([&Value::i32(start), &count, &Value::i32(1)], &first, |builder, other, total| {
            let address = builder.element_address(totals.ty, totals.cells, other);
            let found = builder.load(totals.ty, &address);
            builder.combine(totals.combiner, total, &found)
        })
    }
}
