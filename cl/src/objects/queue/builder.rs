//! Making a queue.

use super::{DeviceQueue, NEEDS, Queue};
use crate::{
    base::{
        Extension, Result, ensure,
        sys::{self, cl_queue_properties},
    },
    device::Device,
    driver::{self, Requirement},
    objects::Context,
    runtime::QueueState,
};

/// The options of a new [`Queue`]. See [`Queue::builder`].
///
/// ```
/// # use cl::prelude::*;
/// let device = Device::auto()?;
/// let queue = Queue::builder(&Context::new(&device)?, &device).profiling(true).build()?;
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
#[derive(Clone, Debug)]
pub struct QueueBuilder {
    context: Context,
    device: Device,
    flags: sys::cl_command_queue_properties,
    properties: Vec<(cl_queue_properties, cl_queue_properties, Requirement)>,
    /// Whether the device has the hardware queue that was picked, if one was.
    family_exists: Result<()>,
}

/// A level for [`QueueBuilder::priority`] and [`QueueBuilder::throttle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QueueHint {
    /// The lowest priority, or the least energy.
    Low,
    /// The driver's default.
    Medium,
    /// The highest priority, or full speed.
    High,
}

const PROPERTY_LIST: Requirement = driver::CREATE_COMMAND_QUEUE_WITH_PROPERTIES
    .or(driver::CREATE_COMMAND_QUEUE_WITH_PROPERTIES_KHR)
    .named("a queue with a property list");

impl QueueBuilder {
    pub(super) fn new(context: &Context, device: &Device) -> Self {
        let (context, device) = (context.clone(), device.clone());
        Self { context, device, flags: 0, properties: vec![], family_exists: Ok(()) }
    }

    /// Lets the device run commands side by side, where they share no memory that one writes.
    #[doc(alias = "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE")]
    pub fn out_of_order(self, on: bool) -> Self {
        self.flag(sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, on)
    }

    /// Times each command, for [`Event::profile`](crate::Event::profile).
    #[doc(alias = "CL_QUEUE_PROFILING_ENABLE")]
    pub fn profiling(self, on: bool) -> Self {
        self.flag(sys::CL_QUEUE_PROFILING_ENABLE, on)
    }

    /// Ranks the queue against others. Needs `cl_khr_priority_hints`.
    #[doc(alias = "CL_QUEUE_PRIORITY_KHR")]
    #[inline]
    pub fn priority(self, priority: QueueHint) -> Self {
        let value = match priority {
            QueueHint::Low => sys::CL_QUEUE_PRIORITY_LOW_KHR,
            QueueHint::Medium => sys::CL_QUEUE_PRIORITY_MED_KHR,
            QueueHint::High => sys::CL_QUEUE_PRIORITY_HIGH_KHR,
        };
        let needs = Requirement::extension("a queue priority", &[Extension::KHR_PRIORITY_HINTS]);
        self.property(sys::CL_QUEUE_PRIORITY_KHR as _, value.into(), needs)
    }

    /// Trades energy for speed. Needs `cl_khr_throttle_hints`.
    #[doc(alias = "CL_QUEUE_THROTTLE_KHR")]
    #[inline]
    pub fn throttle(self, throttle: QueueHint) -> Self {
        let value = match throttle {
            QueueHint::Low => sys::CL_QUEUE_THROTTLE_LOW_KHR,
            QueueHint::Medium => sys::CL_QUEUE_THROTTLE_MED_KHR,
            QueueHint::High => sys::CL_QUEUE_THROTTLE_HIGH_KHR,
        };
        let needs = Requirement::extension("a queue throttle", &[Extension::KHR_THROTTLE_HINTS]);
        self.property(sys::CL_QUEUE_THROTTLE_KHR as _, value.into(), needs)
    }

    /// Picks a hardware queue: the `index`th of one of [`Device::queue_family_properties_intel`].
    /// Needs `cl_intel_command_queue_families`.
    #[doc(alias = "CL_QUEUE_FAMILY_INTEL")]
    #[doc(alias = "CL_QUEUE_INDEX_INTEL")]
    #[inline]
    pub fn family(mut self, family: u32, index: u32) -> Self {
        const FAMILIES: Requirement =
            Requirement::extension("a queue family", &[Extension::INTEL_COMMAND_QUEUE_FAMILIES]);
        self.family_exists = self.check_family(family, index);
        self = self.property(sys::CL_QUEUE_FAMILY_INTEL as _, family.into(), FAMILIES);
        self.property(sys::CL_QUEUE_INDEX_INTEL as _, index.into(), FAMILIES)
    }

    /// Sets a property by number.
    ///
    /// # Safety
    /// The device knows `name`, which is not `CL_QUEUE_PROPERTIES`, and `value` is what its
    /// specification asks. It does not change the order in which commands run.
    #[inline]
    pub unsafe fn raw_property(
        self,
        name: cl_queue_properties,
        value: cl_queue_properties,
    ) -> Self {
        self.property(name, value, PROPERTY_LIST)
    }

    /// Makes the queue.
    pub fn build(&self) -> Result<Queue> {
        const OUT_OF_ORDER: u64 = sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        if self.flags & OUT_OF_ORDER != 0 {
            let is_offered = self.device.queue_properties()?.bits() & OUT_OF_ORDER != 0;
            self.device.support().require_feature(is_offered, "out-of-order queues")?;
        }
        let properties = self.checked_properties()?;
        let state =
            QueueState::create(self.context.state(), &self.device, self.flags, &properties)?;
        state.context().note_queue();
        Ok(Queue::of(&state))
    }

    /// Makes a queue that kernels enqueue to, of `size` bytes or else the device's preferred size.
    #[doc(alias = "CL_QUEUE_ON_DEVICE")]
    #[inline]
    pub fn build_on_device(&self, size: Option<u32>) -> Result<DeviceQueue> {
        DeviceQueue::check_support(&self.device, size)?;
        let mut sized = self.clone();
        if let Some(size) = size {
            sized = sized.property(sys::CL_QUEUE_SIZE as _, size.into(), PROPERTY_LIST);
        }
        let mut flags = sys::CL_QUEUE_ON_DEVICE | sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        if !DeviceQueue::default_is_replaceable(&self.device)? {
            flags |= sys::CL_QUEUE_ON_DEVICE_DEFAULT;
        }
        let (context, properties) = (self.context.state(), sized.checked_properties()?);
        let handle =
            QueueState::create_handle(context, &self.device, self.flags | flags, &properties)?;
        Ok(DeviceQueue::new(handle, sized.device))
    }

    fn flag(mut self, flag: sys::cl_command_queue_properties, on: bool) -> Self {
        self.flags = if on { self.flags | flag } else { self.flags & !flag };
        self
    }

    #[inline]
    fn property(
        mut self,
        name: cl_queue_properties,
        value: cl_queue_properties,
        needs: Requirement,
    ) -> Self {
        self.properties.retain(|(earlier, ..)| *earlier != name);
        self.properties.push((name, value, needs));
        self
    }

    fn checked_properties(&self) -> Result<Vec<cl_queue_properties>> {
        self.context.check_device(&self.device)?;
        self.device.support().require(&NEEDS)?;
        let mut list = Vec::new();
        for (name, value, needs) in &self.properties {
            self.device.support().require(needs)?;
            self.device.support().require(&PROPERTY_LIST)?;
            list.extend_from_slice(&[*name, *value]);
        }
        self.family_exists.clone().map(|()| list)
    }

    #[inline]
    fn check_family(&self, family: u32, index: u32) -> Result<()> {
        let families = self.device.queue_family_properties_intel()?;
        let counts: Vec<_> = families.iter().map(|family| family.count).collect();
        ensure!(
            counts.get(family as usize).is_some_and(|&count| index < count),
            OutOfBounds,
            "there is no queue {index} in family {family}: the families have {counts:?} queues"
        );
        Ok(())
    }
}
