//! A SPIR-V program, from its source to its executable.

use std::sync::Arc;

use urhip_compiler::BuildOptions;
use urhip_spirv::{Module, Source, Specialization, is_spirv};

use super::compiler::build_failure;
use super::executable::Executable;
use super::part::Part;
use super::saved;
use crate::error::{Result, ensure, error};
use crate::log::{self, Level};

#[derive(Clone)]
pub struct Il {
    /// The SPIR-V that it was created with. Empty if it was linked, or made from a saved binary.
    pub spirv: Arc<[u8]>,
    parts: Vec<Part>,
    state: State,
    /// See [`Executable::shares_globals`].
    shares_globals: bool,
}

#[derive(Clone)]
enum State {
    /// As it was created. The module has its constants' default values.
    Source(Arc<Module>),
    /// Compiled, or joined from other programs. It may still import symbols.
    Object,
    Executable(Arc<Executable>),
}

fn read(parts: &[Part]) -> std::result::Result<Module, urhip_spirv::Error> {
    Module::link(&Vec::from_iter(
        parts.iter().map(|part| Source { binary: &part.spirv, specialization: &part.constants }),
    ))
}

/// The loader's sanitizers take every GPU for one of Intel's, and crash once such a program is built.
fn refuse_sanitizers(spirv: &[u8]) -> Result {
    let Some(sanitizer) = urhip_compiler::device_sanitizer(spirv) else { return Ok(()) };
    Err(error!(
        UR_RESULT_ERROR_ADAPTER_SPECIFIC,
        "-fsanitize={sanitizer} for device code works only on Intel's devices; build with \
         -Xarch_host -fsanitize={sanitizer} to check the host alone, and check kernels with `urhip run --virtual --check`"
    ))
}

impl Il {
    /// Whether the bytes are SPIR-V, or what [`Il::save`] gave.
    pub fn is_in(bytes: &[u8]) -> bool {
        is_spirv(bytes) || bytes.starts_with(saved::MAGIC)
    }

    pub fn new(bytes: &[u8], shares_globals: bool) -> Result<Self> {
        let invalid = |cause| error!(UR_RESULT_ERROR_INVALID_BINARY, "{cause}");
        let parts = if bytes.starts_with(saved::MAGIC) {
            saved::read(bytes)
                .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_BINARY, "the saved program is damaged"))?
        } else {
            let limit = urhip_spirv::MAX_MODULE_BYTES;
            ensure!(
                bytes.len() <= limit,
                UR_RESULT_ERROR_INVALID_SIZE,
                "{} bytes of SPIR-V are over the limit of {limit}",
                bytes.len()
            );
            refuse_sanitizers(bytes)?;
            vec![Part { spirv: bytes.into(), constants: Specialization::new(), options: String::new() }]
        };
        let spirv = if is_spirv(bytes) { parts[0].spirv.clone() } else { Arc::default() };
        Ok(Self {
            spirv,
            state: State::Source(Arc::new(read(&parts).map_err(invalid)?)),
            parts,
            shares_globals,
        })
    }

    /// A kernel bundle may hold an image beside our copy of it, which must not clash with it.
    pub fn joined(programs: &[Self]) -> Self {
        let mut parts: Vec<Part> = Vec::new();
        for part in programs.iter().flat_map(|program| &program.parts) {
            if !parts.iter().any(|earlier| earlier.spirv == part.spirv) {
                parts.push(part.clone());
            }
        }
        Self {
            spirv: Arc::default(),
            parts,
            state: State::Object,
            shares_globals: programs.iter().any(|program| program.shares_globals),
        }
    }

    fn module(&self) -> Result<Arc<Module>> {
        Ok(match &self.state {
            State::Source(module) => module.clone(),
            State::Object => Arc::new(read(&self.parts).map_err(build_failure)?),
            State::Executable(executable) => executable.module.clone(),
        })
    }

    /// Sets all the constants, or none.
    pub fn specialize(&mut self, constants: &[(u32, &[u8])]) -> Result {
        let module = self.module()?;
        for (id, value) in constants {
            let size = module.specialization_size(*id);
            let size = size.ok_or_else(|| {
                error!(UR_RESULT_ERROR_INVALID_SPEC_ID, "there is no specialisation constant {id}")
            })?;
            let given = value.len();
            ensure!(
                given == size,
                UR_RESULT_ERROR_INVALID_VALUE,
                "specialisation constant {id} has {size} bytes, not {given}"
            );
        }
        for part in &mut self.parts {
            part.constants.extend(constants.iter().map(|(id, value)| (*id, value.to_vec())));
        }
        Ok(())
    }

    pub fn compile(&mut self, options: &str) -> Result {
        self.parts.iter_mut().for_each(|part| part.options = options.into());
        // Its kernels may be in use, and they need their code.
        if !matches!(self.state, State::Executable(_)) {
            self.state = State::Object;
        }
        Ok(())
    }

    /// `options` come after those that each part was compiled with.
    pub fn build(&mut self, options: &str) -> Result {
        let with_options =
            |part: &Part| Part { options: format!("{} {options}", part.options), ..part.clone() };
        let parts = Vec::from_iter(self.parts.iter().map(with_options));
        let module = match &self.state {
            State::Executable(executable) if executable.parts == parts => return Ok(()),
            State::Source(module) if parts.iter().all(|part| part.constants.is_empty()) => module.clone(),
            _ => Arc::new(read(&parts).map_err(build_failure)?),
        };
        module.check_imports().map_err(build_failure)?;
        let parsed = parts.iter().map(|part| {
            let (options, ignored) = BuildOptions::parse(&part.options);
            if !ignored.is_empty() {
                log::write(Level::Debug, format_args!("ignoring the build options {ignored:?}"));
            }
            options
        });
        let options = parsed.reduce(BuildOptions::link).unwrap_or_default();
        let executable = Executable::new(module, parts, options, self.shares_globals, self.executable());
        self.state = State::Executable(Arc::new(executable));
        Ok(())
    }

    pub fn executable(&self) -> Option<Arc<Executable>> {
        if let State::Executable(executable) = &self.state { Some(executable.clone()) } else { None }
    }

    pub fn save(&self) -> Vec<u8> {
        saved::write(if let State::Executable(executable) = &self.state {
            &executable.parts
        } else {
            &self.parts
        })
    }
}
