//! Translates each kernel in all the forms that a launch may need, and gathers what the compiler makes of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;

use anyhow::{Context, Result};
use urhip_compiler::{BuildOptions, Compiled, Error, Source, Task};
use urhip_spirv::{Module, OFFSET_SUFFIX, Options, Target};

use super::output::Output;
use super::programs::{Binary, Program};
use super::progress::Progress;
use super::refusal::Refusal;
use super::report::{Kernel, Report};
use super::resources;
use super::toolchain::Toolchain;

/// A SPIR-V image on one GPU, and the rows of those of its kernels that are to be compiled.
struct Unit<'a> {
    binary: &'a Binary,
    program: &'a Program,
    target: &'a Target,
    rows: Vec<usize>,
}

/// What a task is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The form that the report describes.
    Listed,
    Assembly,
    /// Another form, or the global variables.
    Other,
}

struct Gathering {
    report: Report,
    progress: Progress,
    keys: HashSet<String>,
    failure: Option<anyhow::Error>,
}

/// Also gives the keys of all that should now be in the cache.
pub fn compile(
    binaries: &[Binary],
    toolchain: &Toolchain,
    output: Option<Output>,
) -> Result<(Report, HashSet<String>)> {
    let (kernels, units) = plan(binaries, &toolchain.targets, output);
    let progress = Progress::new(units.iter().map(|unit| unit.rows.len()).sum());
    let report = Report { kernels, ..Report::default() };
    let gathering = RefCell::new(Gathering { report, progress, keys: HashSet::new(), failure: None });

    let shared = &gathering;
    let tasks = units.iter().flat_map(|unit| {
        let module = unit.program.link(unit.binary, binaries);
        let (options, _) = BuildOptions::parse(&unit.program.image.build_options());
        let translation =
            Options { atomic_memory: toolchain.settings.atomic_memory(), ..options.translation };
        let options = BuildOptions { translation, ..options };
        let mut lacks_variables = true;
        unit.rows.iter().flat_map(move |&row| {
            let gathering = &mut *shared.borrow_mut();
            let kernel = &mut gathering.report.kernels[row];
            let made = module.as_ref().map_err(Refusal::clone).and_then(|module| {
                let has_globals = unit.program.image.has_device_globals();
                tasks(module, kernel, unit.target, &options, (has_globals, &mut lacks_variables))
                    .map_err(|error| Refusal::of_translator(&error))
            });
            let made = made.unwrap_or_else(|refusal| {
                kernel.refused = Some(refusal);
                gathering.progress.advance(1);
                Vec::new()
            });
            made.into_iter().map(move |(role, task)| ((row, role), task))
        })
    });
    let tasks = tasks.take_while(|_| shared.borrow().failure.is_none());
    toolchain.compiler.compile_all(tasks, toolchain.cache.as_ref(), |(row, role), outcome, _| {
        let mut gathering = shared.borrow_mut();
        if let Err(failure) = gathering.add(row, role, outcome) {
            gathering.failure = Some(failure);
        }
    });
    let Gathering { report, keys, failure, .. } = gathering.into_inner();
    failure.map_or(Ok((report, keys)), Err)
}

/// A row for each kernel, and what is to be compiled for the rows. Several images may have a copy of one kernel.
fn plan<'a>(
    binaries: &'a [Binary],
    targets: &'a [Target],
    mut output: Option<Output>,
) -> (Vec<Kernel>, Vec<Unit<'a>>) {
    let (mut kernels, mut units) = (Vec::new(), Vec::new());
    for (binary, target) in
        binaries.iter().flat_map(|binary| targets.iter().map(move |target| (binary, target)))
    {
        let amd_code =
            binary.amd_code.iter().flat_map(|image| resources::of_kernels(&image.code, &target.processor));
        let amd_code = BTreeMap::from_iter(amd_code.filter(|(symbol, _)| !symbol.ends_with(OFFSET_SUFFIX)));
        let describe = |symbol: &String| Kernel {
            file: binary.name.clone(),
            architecture: target.processor.clone(),
            name: urhip_names::short_name(symbol),
            symbol: symbol.clone(),
            ..Kernel::default()
        };
        let mut rows = HashMap::new();
        for program in &binary.programs {
            // Machine code is what runs, unless libsycl looks for its device globals in the SPIR-V.
            let is_needed =
                |symbol: &&String| !amd_code.contains_key(*symbol) || program.image.has_device_globals();
            let row = |symbol: &'a String| {
                *rows.entry(symbol).or_insert_with(|| {
                    let kernel = describe(symbol);
                    let output = output.as_mut().map(|output| output.place(&target.processor, &kernel.name));
                    kernels.push(Kernel { output, ..kernel });
                    kernels.len() - 1
                })
            };
            let rows = Vec::from_iter(program.kernels.iter().filter(is_needed).map(row));
            units.extend((!rows.is_empty()).then_some(Unit { binary, program, target, rows }));
        }
        for (symbol, resources) in amd_code.iter().filter(|(symbol, _)| !rows.contains_key(symbol)) {
            kernels.push(Kernel {
                ahead_of_time: true,
                resources: Some(resources.clone()),
                ..describe(symbol)
            });
        }
    }
    (kernels, units)
}

/// The module's variables go with the first kernel if the host can copy to them, and else with the first that uses any.
fn tasks(
    module: &Module,
    kernel: &Kernel,
    target: &Target,
    options: &BuildOptions,
    (has_device_globals, lacks_variables): (bool, &mut bool),
) -> urhip_spirv::Result<Vec<(Role, Task)>> {
    let mut tasks = Vec::new();
    for global_offset in [false, true] {
        let forms = urhip_compiler::forms(
            module,
            &kernel.symbol,
            target,
            Options { global_offset, ..options.translation },
        )?;
        for form in forms {
            let task = || Task::new(form.translation.ir.as_str(), target, options);
            let role = if tasks.is_empty() { Role::Listed } else { Role::Other };
            tasks.push((role, task()));
            if role == Role::Listed && kernel.output.is_some() {
                tasks.push((Role::Assembly, task().assembly()));
            }
            if *lacks_variables && (has_device_globals || !form.translation.variables.is_empty()) {
                let ir = module.translate_variables(target)?.ir;
                tasks.push((Role::Other, Task::new(ir, target, &BuildOptions::default())));
                *lacks_variables = false;
            }
        }
    }
    Ok(tasks)
}

impl Gathering {
    fn add(&mut self, row: usize, role: Role, outcome: Result<Compiled, Error>) -> Result<()> {
        self.progress.advance(usize::from(role == Role::Listed));
        let kernel = &mut self.report.kernels[row];
        let Compiled { code_object, source, key } = match outcome {
            Ok(compiled) => compiled,
            Err(error) => {
                kernel.refused.get_or_insert_with(|| Refusal::of_compiler(&error));
                return Ok(());
            }
        };
        if role != Role::Assembly && self.keys.insert(key) {
            *if source == Source::Cache {
                &mut self.report.already_cached
            } else {
                &mut self.report.compiled
            } += 1;
        }
        if role == Role::Listed {
            let mut described = resources::of_kernels(&code_object, &kernel.architecture).into_iter();
            kernel.resources =
                described.find(|(symbol, _)| *symbol == kernel.symbol).map(|(_, resources)| resources);
        }
        let Some(place) = kernel.output.as_ref().filter(|_| role != Role::Other) else { return Ok(()) };
        let path = place.with_extension(if role == Role::Assembly { "s" } else { "hsaco" });
        fs::write(&path, code_object).with_context(|| format!("cannot write {}", path.display()))
    }
}
