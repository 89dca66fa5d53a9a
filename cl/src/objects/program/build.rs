//! Checks what a builder holds, and takes the steps from there to a program.

use std::{
    ffi::{CStr, CString},
    sync::Arc,
};

use cl_source::IncludeRequest;

use super::{
    Linkable, Program, ProgramBuilder, Provenance,
    builder::Recipe,
    cache::Cache,
    object::ProgramObject,
    options::{self, FreeOptions},
    probe,
    source::{self, Source},
    target::Target,
};
use crate::{
    base::{Error, ErrorCode, ErrorKind, Result, bail, ensure},
    device::{Device, Quirk},
    driver,
    objects::Context,
};

/// One attempt to build a recipe that has passed its checks.
pub(super) struct Build<'a> {
    recipe: &'a Recipe,
    target: Target<'a>,
    free_options: &'a FreeOptions,
    source: Option<Source>,
    options: CString,
}

/// Whether the compiler is told to describe kernels' parameters.
#[derive(Clone, Copy)]
enum Signatures<'a> {
    /// Kept, and the compiler gets this text, which describes the source's types too.
    Probed(&'a [u8]),
    Kept,
    Dropped,
}

/// Checks `builder`, and takes `steps` to its result. They are taken again whenever the compiler
/// asks for an include that could not be foreseen.
pub(super) fn run<T>(builder: &ProgramBuilder, steps: fn(&Build) -> Result<T>) -> Result<T> {
    let ProgramBuilder { context, recipe } = builder;
    check_code(recipe)?;
    context.state().check_connections()?;
    let devices = devices_of(recipe, context)?;
    let target = Target { context, devices: &devices };
    check_linked(recipe, target)?;
    let free_options = &FreeOptions::parse(&recipe.options, &recipe.include_dirs)?;
    let attempt = |source: Option<Source>| -> Result<Build> {
        let reads_files = source.as_ref().is_some_and(|source| source.reads_files);
        let options = options::for_compiler(&devices, recipe.standard, free_options, reads_files)?;
        Ok(Build { recipe, target, free_options, source, options })
    };
    if recipe.pieces.is_empty() {
        return steps(&attempt(None)?);
    }
    let mut sources = source::read(recipe, free_options)?;
    if let Some(device) = devices.iter().find(|it| matches!(it.compiler_available(), Ok(false))) {
        return Err(device.support().unsupported("building from source: it has no compiler"));
    }
    loop {
        let build = attempt(Some(Source::new(&mut sources, free_options, &devices[0])?))?;
        let result = steps(&build);
        let Some(request) = result.as_ref().err().and_then(include_request) else { return result };
        build.check_devices_agree(&request)?;
        sources.grant(request).map_err(source::convert)?;
    }
}

impl Build<'_> {
    pub(super) fn executable(&self) -> Result<Program> {
        let (mut provenance, mut cache) = (Provenance::UNKNOWN, None);
        if let Some(source) = self.source.as_ref().filter(|_| self.recipe.linked.is_empty()) {
            let text = source.flattened.text_without_lone_mark();
            provenance.source = Some(String::from_utf8_lossy(text).into());
            provenance.non_uniform_groups =
                options::allow_non_uniform_groups(&self.options.to_string_lossy());
            provenance.option_code = (!source.reads_files).then(|| self.free_options.code());
            if source.flattened.is_reproducible() && !self.free_options.are_opaque {
                let options = [&*self.options, &self.link_options(false)?];
                cache = Cache::new(self.target, source.flattened.text(), options);
            }
        }
        if let Some((object, kernels)) = cache.as_ref().and_then(|it| it.load(&self.options)) {
            return Ok(Program::new(object, Provenance { kernels: Some(kernels), ..provenance }));
        }
        let is_one_step = self.recipe.linked.is_empty() && self.recipe.link_options.is_empty();
        let make = |signatures: Signatures| match is_one_step {
            true => self
                .create(self.target, signatures)?
                .build(self.options(signatures), self.source.as_ref()),
            false => self.link(false, signatures),
        };
        let object = match self.with_probes(&make) {
            Err(error) if self.signatures_may_fail() && may_be_an_empty_signature(&error) => {
                make(Signatures::Dropped)?
            }
            object => object?,
        };
        let may_mix_up_types = !self.recipe.linked.is_empty() && !object.is_probed;
        let program = Program::new(object, provenance);
        if may_mix_up_types {
            // A kernel of an object without probes may mean another type by a name that they have.
            _ = program.inner.types.set(vec![]);
        }
        if let Some(cache) = cache {
            cache.save(&program);
        }
        Ok(program)
    }

    /// What `make` gives with signatures kept, and if it can, with the source's types described.
    fn with_probes(
        &self,
        make: &dyn Fn(Signatures) -> Result<ProgramObject>,
    ) -> Result<ProgramObject> {
        let keeps_signatures = options::without_signatures(&self.options) != &*self.options;
        let source =
            self.source.as_ref().filter(|_| keeps_signatures && probe::suits(self.target.devices));
        let probed = source.and_then(|source| probe::add_to(source, self.free_options));
        let mut object = match make(probed.as_deref().map_or(Signatures::Kept, Signatures::Probed))
        {
            // The fault may be in what was added. If not, this gives a log of the source alone.
            Err(error)
                if probed.is_some()
                    && error.kind() == ErrorKind::Build
                    && include_request(&error).is_none() =>
            {
                return make(Signatures::Kept);
            }
            made => made?,
        };
        object.is_probed = source.map_or(kinds_of_code(self.recipe) == 0, |it| !it.reads_files)
            && self.recipe.linked.iter().all(|linkable| linkable.0.is_probed);
        Ok(object)
    }

    #[inline]
    pub(super) fn object(&self) -> Result<Linkable> {
        if !self.recipe.linked.is_empty() || !self.recipe.link_options.is_empty() {
            bail!(InvalidInput, "`compile` does not link: call `library` or `build`");
        }
        self.require_linker()?;
        self.linkable(&|signatures| self.compile(signatures))
    }

    #[inline]
    pub(super) fn library(&self) -> Result<Linkable> {
        if self.target.context.state().has(Quirk::CANNOT_MAKE_LIBRARIES) {
            let what = "libraries; `compile` each source, and link all the objects at once";
            return Err(self.target.context.support().unsupported(what));
        }
        self.linkable(&|signatures| self.link(true, signatures))
    }

    #[inline]
    fn linkable(&self, make: &dyn Fn(Signatures) -> Result<ProgramObject>) -> Result<Linkable> {
        let mut object = self.with_probes(make)?;
        if self.signatures_may_fail() {
            object.without_signatures = Some(Box::new(make(Signatures::Dropped)?));
        }
        Ok(Linkable(Arc::new(object)))
    }

    fn signatures_may_fail(&self) -> bool {
        self.target.devices[0].has(Quirk::EMPTY_SIGNATURES_FAIL)
    }

    fn options(&self, signatures: Signatures) -> &CStr {
        match signatures {
            Signatures::Probed(_) | Signatures::Kept => &self.options,
            Signatures::Dropped => options::without_signatures(&self.options),
        }
    }

    fn create(&self, target: Target, signatures: Signatures) -> Result<ProgramObject> {
        if let Some(source) = &self.source {
            target.source(&source.for_driver(match signatures {
                Signatures::Probed(text) => text,
                _ => source.flattened.text(),
            }))
        } else if let Some(il) = &self.recipe.il {
            // SAFETY: the caller of `ProgramBuilder::il` vouched for it.
            let object = unsafe { target.il(il) }?;
            for (id, value) in &self.recipe.constants {
                object.specialize(*id, value)?;
            }
            Ok(object)
        } else if self.recipe.binaries.is_empty() {
            bail!(InvalidInput, "the program has no source, IL or binary")
        } else {
            let binaries: Vec<_> = self.recipe.binaries.iter().map(|(_, it)| &it[..]).collect();
            // SAFETY: the caller of `ProgramBuilder::binary` vouched for each.
            unsafe { target.binaries(&binaries) }
        }
    }

    fn compile(&self, signatures: Signatures) -> Result<ProgramObject> {
        let object = self.create(self.target, signatures)?;
        match self.recipe.binaries[..] {
            [] => object.compile(self.options(signatures), self.source.as_ref()),
            _ => Ok(object),
        }
    }

    fn link(&self, library: bool, signatures: Signatures) -> Result<ProgramObject> {
        self.require_linker()?;
        let only_linked = kinds_of_code(self.recipe) == 0 && !self.recipe.linked.is_empty();
        let own = if only_linked { None } else { Some(self.compile(signatures)?) };
        let mut inputs = own.as_ref().map_or(vec![], |own| vec![own]);
        for Linkable(object) in &self.recipe.linked {
            inputs.push(match (signatures, &object.without_signatures) {
                (Signatures::Dropped, Some(without)) => without,
                _ => object,
            });
        }
        self.target.link(&inputs, &self.link_options(library)?)
    }

    fn link_options(&self, library: bool) -> Result<CString> {
        options::for_linker(self.target.devices, library, &self.recipe.link_options)
    }

    fn require_linker(&self) -> Result<()> {
        let needs = driver::LINK_PROGRAM.named("compiling and linking in separate steps");
        for device in self.target.devices {
            device.support().require(&needs)?;
            device.support().require_feature(device.linker_available()?, needs.what)?;
        }
        Ok(())
    }

    /// Devices predefine different macros, and a driver may stop at the first that fails. So before
    /// one device's choice of a file goes into the text of all, each is asked.
    fn check_devices_agree(&self, request: &IncludeRequest) -> Result<()> {
        if self.target.devices.len() == 1 || !request.depends_on_macros() {
            return Ok(());
        }
        for devices in self.target.devices.chunks(1) {
            let object = self.create(Target { devices, ..self.target }, Signatures::Kept)?;
            let Err(error) = object.build(&self.options, None) else { continue };
            match include_request(&error) {
                Some(theirs) if theirs.conflicts_with(request) => {
                    bail!(
                        InvalidInput,
                        "the macros of an #include name a different file on each device: build a \
                         program for each, with `devices`"
                    );
                }
                None if error.kind() != ErrorKind::Build => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

fn include_request(error: &Error) -> Option<IncludeRequest> {
    error.build_logs().iter().find_map(|log| IncludeRequest::find(&log.text))
}

/// How many of source, IL and binaries `recipe` has.
fn kinds_of_code(recipe: &Recipe) -> u8 {
    u8::from(!recipe.pieces.is_empty())
        + u8::from(recipe.il.is_some())
        + u8::from(!recipe.binaries.is_empty())
}

fn check_code(recipe: &Recipe) -> Result<()> {
    let Recipe { pieces, defines, headers, include_dirs, .. } = recipe;
    let preprocesses = !(defines.is_empty() && headers.is_empty() && include_dirs.is_empty());
    if kinds_of_code(recipe) > 1 {
        bail!(
            InvalidInput,
            "a program has source, IL or binaries, and not two of them: `compile` one, and `link` \
             it with the other"
        )
    } else if preprocesses && pieces.is_empty() {
        bail!(InvalidInput, "defines, headers and include folders need a source")
    } else if !recipe.constants.is_empty() && recipe.il.is_none() {
        bail!(InvalidInput, "specialization constants need IL; for source, use `define`")
    } else {
        Ok(())
    }
}

fn check_linked(recipe: &Recipe, Target { context, devices }: Target) -> Result<()> {
    for (index, Linkable(object)) in recipe.linked.iter().enumerate() {
        // Some drivers would hang, and some end the process.
        if recipe.linked[..index].iter().any(|earlier| earlier.0.raw() == object.raw()) {
            bail!(InvalidInput, "the same object is linked twice");
        }
        context.check_member("a linked object", &object.context)?;
        if let Some(device) = devices.iter().find(|device| !object.devices.contains(device)) {
            bail!(InvalidInput, "a linked object is not compiled for {device}");
        }
        if devices != object.devices && devices[0].has(Quirk::LINKS_ONLY_SAME_DEVICES) {
            return Err(devices[0].support().unsupported(format_args!(
                "linking for other devices than an object was compiled for, on {}; pass the same \
                 list to `devices` in both steps",
                devices[0].platform()
            )));
        }
    }
    Ok(())
}

/// Whether `error` may come from [`Quirk::EMPTY_SIGNATURES_FAIL`]. There the assembler cannot parse
/// what the compiler wrote for a kernel without parameters, and a failed link has no log.
fn may_be_an_empty_signature(error: &Error) -> bool {
    error.code() == Some(ErrorCode::LINK_PROGRAM_FAILURE)
        || error.build_logs().iter().any(|log| log.text.contains("Parsing error near '}'"))
}

fn devices_of(recipe: &Recipe, context: &Context) -> Result<Vec<Device>> {
    let devices = match (&recipe.devices, &recipe.binaries[..]) {
        (None, []) => context.devices().to_vec(),
        (Some(devices), []) => devices.clone(),
        (None, binaries) => binaries.iter().map(|(device, _)| device.clone()).collect(),
        _ => bail!(InvalidInput, "binaries name their own devices: leave out `devices`"),
    };
    ensure!(!devices.is_empty(), InvalidInput, "the program is to be built for no device");
    for (index, device) in devices.iter().enumerate() {
        context.check_device(device)?;
        if devices[..index].contains(device) {
            bail!(InvalidInput, "the device {device} is named twice");
        }
    }
    Ok(devices)
}
