//! Device memory: buffers counted against the cap, and those that stay between dispatches.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::Fault;

/// Held by host data whose copies should stay on the device for as long as it lives.
#[derive(Default)]
pub struct Residence {
    alive: Arc<()>,
    /// Held while a copy is made, so that sessions which want the same one make it once.
    pub(super) uploading: Mutex<()>,
}

/// Bytes counted against the cap until this is dropped.
pub(super) struct Lease {
    used: Arc<AtomicU64>,
    bytes: u64,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Relaxed);
    }
}

pub(super) enum Resource {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
}

/// Device memory that a shader can be given: a buffer, or a texture, which the host cannot read.
#[derive(Clone)]
pub struct Buffer(Arc<(Resource, Lease)>);

impl Buffer {
    pub(super) fn new(resource: Resource, lease: Lease) -> Self {
        Self(Arc::new((resource, lease)))
    }

    pub(super) fn raw(&self) -> &wgpu::Buffer {
        let Resource::Buffer(buffer) = &self.0.0 else { panic!("a texture was used as a buffer") };
        buffer
    }

    pub(super) fn binding(&self) -> wgpu::BindingResource<'_> {
        match &self.0.0 {
            Resource::Buffer(buffer) => buffer.as_entire_binding(),
            Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.1.bytes
    }
}

/// The owner's address, which its `Weak` keeps from being reused, and the owner's name for a buffer.
type ResidentKey = (usize, &'static str);

pub(super) struct Memory {
    cap: AtomicU64,
    used: Arc<AtomicU64>,
    resident: Mutex<HashMap<ResidentKey, (Weak<()>, Buffer)>>,
    pub(super) scratch: Mutex<Option<Buffer>>,
}

impl Memory {
    pub(super) fn new(cap: u64) -> Self {
        Self { cap: cap.into(), used: Arc::default(), resident: Mutex::default(), scratch: Mutex::default() }
    }

    pub(super) fn cap(&self) -> u64 {
        self.cap.load(Relaxed)
    }

    pub(super) fn lease(&self, bytes: u64) -> Result<Lease, Fault> {
        let lease = Lease { used: self.used.clone(), bytes };
        let fits = self.used.fetch_add(bytes, Relaxed) + bytes <= self.cap();
        fits.then_some(lease).ok_or(Fault::TooLarge)
    }

    /// Halves the cap, and frees what was only kept for speed.
    pub(super) fn shrink(&self) {
        self.cap.store(self.cap() / 2, Relaxed);
        self.resident.lock().unwrap().clear();
        self.scratch.lock().unwrap().take();
    }

    pub(super) fn find(&self, owner: &Residence, name: &'static str) -> Option<Buffer> {
        let mut resident = self.resident.lock().unwrap();
        // What is missing is made next, and may need the room.
        resident.retain(|_, (owner, _)| owner.strong_count() > 0);
        resident.get(&(Arc::as_ptr(&owner.alive).addr(), name)).map(|(_, buffer)| buffer.clone())
    }

    /// Keeps `buffer` if it fits in half of the cap. Nothing is evicted: scans are cyclic, so
    /// the buffer used longest ago is the next one needed.
    pub(super) fn keep(&self, owner: &Residence, name: &'static str, buffer: &Buffer) {
        let mut resident = self.resident.lock().unwrap();
        let kept: u64 = resident.values().map(|(_, buffer)| buffer.bytes()).sum();
        if kept + buffer.bytes() <= self.cap() / 2 {
            let key = (Arc::as_ptr(&owner.alive).addr(), name);
            resident.insert(key, (Arc::downgrade(&owner.alive), buffer.clone()));
        }
    }
}
