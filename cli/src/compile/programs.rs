//! Makes of the files' images the programs that libsycl would build.

use std::path::Path;

use anyhow::{Context, Result};
use urhip_spirv::{Error, Module, Source, Specialization};

use super::images::{self, Image};
use super::refusal::Refusal;

pub struct Binary {
    pub name: String,
    pub programs: Vec<Program>,
    pub amd_code: Vec<Image>,
}

/// A SPIR-V image.
pub struct Program {
    pub image: Image,
    pub kernels: Vec<String>,
}

/// Specialisation constants have their default values.
fn read(images: &[&Image]) -> Result<Module, Error> {
    let specialization = &Specialization::new();
    Module::link(&Vec::from_iter(images.iter().map(|image| Source { binary: &image.code, specialization })))
}

impl Binary {
    pub fn read(path: &Path) -> Result<Self> {
        let (amd_code, others): (Vec<_>, Vec<_>) =
            images::read(path)?.into_iter().partition(Image::is_amd_code);
        let targets = Vec::from_iter(others.iter().map(|image| image.target.clone()));
        let program = |image| {
            let kernels =
                read(&[&image]).context("a device image is damaged")?.kernels().keys().cloned().collect();
            Ok(Program { image, kernels })
        };
        let programs: Vec<_> =
            others.into_iter().filter(Image::is_spirv).map(program).collect::<Result<_>>()?;
        anyhow::ensure!(
            !programs.is_empty() || !amd_code.is_empty(),
            "its kernels are built only for {:?}; build it with plain `icpx -fsycl`, or add spir64 to -fsycl-targets",
            targets[0]
        );
        Ok(Self { name: path.display().to_string(), programs, amd_code })
    }
}

impl Program {
    /// With the images that give its imports. `own`'s come before those of `all`, as at run time.
    pub fn link(&self, own: &Binary, all: &[Binary]) -> Result<Module, Refusal> {
        let (mut images, mut wanted) = (vec![&self.image], Vec::from_iter(self.image.imports()));
        while let Some(name) = wanted.pop() {
            let mut candidates =
                [own].into_iter().chain(all).flat_map(|binary| &binary.programs).map(|other| &other.image);
            let exporter = candidates.find(|image| image.exports().any(|export| export == name));
            if let Some(exporter) =
                exporter.filter(|exporter| images.iter().all(|image| image.code != exporter.code))
            {
                images.push(exporter);
                wanted.extend(exporter.imports());
            }
        }
        if let Some(sanitizer) = images.iter().find_map(|image| urhip_compiler::device_sanitizer(&image.code))
        {
            return Err(Refusal::of_sanitizer(sanitizer));
        }
        let module = read(&images).and_then(|module| module.check_imports().map(|()| module));
        module.map_err(|error| Refusal::of_translator(&error))
    }
}
