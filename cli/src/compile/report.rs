//! What `urhip compile` prints.

use std::path::PathBuf;

use serde::Serialize;

use super::refusal::Refusal;
use super::resources::{Resources, USUAL_GROUP_SIZE};
use crate::table::{printable, table};

#[derive(Default, Serialize)]
pub struct Report {
    pub ok: bool,
    /// None if it is off.
    pub cache: Option<String>,
    /// The code objects that had to be compiled, and those that the cache had.
    pub compiled: usize,
    pub already_cached: usize,
    pub kernels: Vec<Kernel>,
}

/// One kernel of one file, on one architecture.
#[derive(Default, Serialize)]
pub struct Kernel {
    pub file: String,
    pub architecture: String,
    pub name: String,
    pub symbol: String,
    /// The file has machine code for it.
    pub ahead_of_time: bool,
    #[serde(flatten)]
    pub resources: Option<Resources>,
    pub refused: Option<Refusal>,
    /// The files of `--output`, without their endings.
    #[serde(serialize_with = "as_text")]
    pub output: Option<PathBuf>,
}

fn as_text<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.display().to_string()).serialize(serializer)
}

impl Kernel {
    pub fn shares_table(&self, other: &Self) -> bool {
        (&self.file, &self.architecture) == (&other.file, &other.architecture)
    }

    fn row(&self) -> Option<[String; 8]> {
        let used = self.resources.as_ref().filter(|_| self.refused.is_none())?;
        let occupancy = used.occupancy.as_ref();
        Some([
            used.vector_registers.to_string(),
            used.scalar_registers.to_string(),
            (used.spilled_vector_registers.saturating_add(used.spilled_scalar_registers)).to_string(),
            used.scratch_bytes.to_string(),
            used.local_bytes.to_string(),
            occupancy.map_or("-".into(), |found| format!("{} of {}", found.waves, found.max_waves)),
            occupancy.and_then(|found| found.limited_by.clone()).unwrap_or_default(),
            format!("{}{}", self.name, if self.ahead_of_time { " (compiled ahead of time)" } else { "" }),
        ])
    }

    fn refusal(&self) -> Option<String> {
        let Refusal { feature, cause, cure } = self.refused.as_ref()?;
        let feature = feature.as_ref().map(|feature| format!("  feature: {}\n", printable(feature)));
        Some(format!(
            "Refused: {} in {} on {}\n{}  cause: {}\n  cure: {cure}\n",
            printable(&self.name),
            printable(&self.file),
            self.architecture,
            feature.unwrap_or_default(),
            Vec::from_iter(cause.lines().map(printable)).join("\n    "),
        ))
    }
}

impl Report {
    pub fn page(&self) -> String {
        const HEADS: [&str; 8] =
            ["VGPRs", "SGPRs", "spills", "scratch", "local", "occupancy", "limited by", "kernel"];
        let groups = self.kernels.chunk_by(Kernel::shares_table);
        let tables = groups.map(|group| {
            let title = format!("{} on {}", printable(&group[0].file), group[0].architecture);
            table(&title, HEADS, group.iter().filter_map(Kernel::row))
        });
        let mut sections = Vec::from_iter(tables.filter(|table| !table.is_empty()));
        if let Some(last) = sections.last_mut() {
            *last += &format!(
                "  Scratch is in bytes for each work-item, and local memory for each work-group. Occupancy is in waves for each\n  \
                 SIMD, with work-groups of {USUAL_GROUP_SIZE} or the size that the kernel requires. Local accessors are not counted.\n"
            );
        }
        sections.extend(self.kernels.iter().filter_map(Kernel::refusal));
        let refused = self.kernels.iter().filter(|kernel| kernel.refused.is_some()).count();
        let cache = self.cache.as_ref().map_or("The cache is off.".into(), |folder| {
            format!("{} were already in {}.", self.already_cached, printable(folder))
        });
        sections.push(format!(
            "Kernels: {}, of which {refused} refused. Code objects: {} compiled. {cache}\n",
            self.kernels.len(),
            self.compiled
        ));
        sections.join("\n")
    }
}
