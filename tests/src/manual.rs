//! Makes doctests of the manual's snippets. The test `manual` checks that no page is left out.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/architecture.md")]
mod architecture {}

#[doc = include_str!("../../docs/coming-from.md")]
mod coming_from {}

#[doc = include_str!("../../docs/command-buffers.md")]
mod command_buffers {}

#[doc = include_str!("../../docs/compute.md")]
mod compute {}

#[doc = include_str!("../../docs/debugging.md")]
mod debugging {}

#[doc = include_str!("../../docs/devices.md")]
mod devices {}

#[doc = include_str!("../../docs/drivers.md")]
mod drivers {}

#[doc = include_str!("../../docs/events.md")]
mod events {}

#[doc = include_str!("../../docs/guide.md")]
mod guide {}

#[doc = include_str!("../../docs/images.md")]
mod images {}

#[doc = include_str!("../../docs/interop.md")]
mod interop {}

#[doc = include_str!("../../docs/opengl.md")]
mod opengl {}

#[doc = include_str!("../../docs/programs.md")]
mod programs {}

#[doc = include_str!("../../docs/registry.md")]
mod registry {}

#[doc = include_str!("../../docs/safety.md")]
mod safety {}

#[doc = include_str!("../../docs/shared-memory.md")]
mod shared_memory {}
