//! Version 1 of Cordon's tool ABI.

#[link(wasm_import_module = "cordon_v1")]
extern "C" {
    #[link_name = "size"]
    fn host_size(name: *const u8, name_size: usize) -> i64;
    #[link_name = "read"]
    fn host_read(name: *const u8, name_size: usize, offset: i64, into: *mut u8, size: usize) -> usize;
    #[link_name = "emit"]
    fn host_emit(kind: u32, payload: *const u8, size: usize);
}

const MAX_PAYLOAD: usize = 1 << 20;

/// Returns an input: "args", "arg/NAME", or "file/NAME" for a file argument's content.
pub fn input(name: &str) -> Option<Vec<u8>> {
    // SAFETY: each pointer comes with the length of what it points to.
    let size = unsafe { host_size(name.as_ptr(), name.len()) };
    let mut data = vec![0; usize::try_from(size).ok()?];
    unsafe { host_read(name.as_ptr(), name.len(), 0, data.as_mut_ptr(), data.len()) };
    Some(data)
}

/// Sends frames of any kind that the ABI has.
pub fn emit(kind: u8, payload: &[u8]) {
    for piece in payload.chunks(MAX_PAYLOAD) {
        // SAFETY: as above.
        unsafe { host_emit(kind.into(), piece.as_ptr(), piece.len()) }
    }
}

/// Appends to the result's text.
pub fn write(text: &str) {
    emit(b'T', text.as_bytes());
}

/// Tells the caller of something left out or guessed.
pub fn warn(message: &str) {
    emit(b'W', message.as_bytes());
}

/// Fails the call, with a code such as "invalid_input".
pub fn fail(code: &str, message: &str) {
    emit(b'E', format!("{code}\0{message}").as_bytes());
}
