//! Encrypts credentials, under a key that the database never holds.
//!
//! Replicas must share it. So on PostgreSQL none is ever made up, and the first to be used leaves a
//! proof that any other fails.

use std::fs;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use baton_protocol::Secret;
use chacha20poly1305::aead::{Aead as _, Payload};
use chacha20poly1305::{KeyInit as _, XChaCha20Poly1305};
use sha2::{Digest as _, Sha256};

use crate::db::make_private_folder;
use crate::{Error, Options, Result, Tx};

const NONCE_BYTES: usize = 24;
/// The key is hashed once and not stretched, so a short passphrase could be guessed.
const MIN_KEY_CHARS: usize = 16;
const PROOF: &str = "secret key";

pub(crate) struct Seal {
    given: Option<Secret>,
    data: PathBuf,
    shared: bool,
    cipher: OnceLock<XChaCha20Poly1305>,
    /// Something has been encrypted since a commit last checked the key.
    unchecked: AtomicBool,
}

impl crate::Store {
    pub fn derived_key(&self, purpose: &str) -> Result<Secret> {
        self.0.seal.derive(purpose)
    }
}

impl Tx {
    /// Fails if something is stored under a key that is not this process's. True if there is a proof.
    pub(crate) async fn check_key(&mut self) -> Result<bool> {
        match self.agreed(PROOF).await? {
            Some(proof) => self.store.0.seal.open(PROOF.as_bytes(), &proof).map(|_| true),
            // Data from before there were proofs.
            None => self.open_any_private_secret().await.map(|()| false),
        }
    }

    /// Keeps a replica from storing what the others could not read.
    pub(crate) async fn bind_key(&mut self) -> Result<()> {
        let store = self.store.clone();
        let seal = &store.0.seal;
        if seal.shared && seal.unchecked.swap(false, Ordering::SeqCst) && !self.check_key().await? {
            self.agree(PROOF, Some(&seal.encrypt(PROOF.as_bytes(), &[])?)).await?;
        }
        Ok(())
    }
}

impl Seal {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            given: options.secret_key.clone(),
            data: options.data.clone(),
            shared: options.database.is_some(),
            cipher: OnceLock::new(),
            unchecked: AtomicBool::new(false),
        }
    }

    /// `place` says where the value is kept, so that it cannot be moved to another row. Call it within
    /// the transaction that stores the value.
    pub(crate) fn close(&self, place: &[u8], value: &[u8]) -> Result<Vec<u8>> {
        self.encrypt(place, value).inspect(|_| self.unchecked.store(true, Ordering::SeqCst))
    }

    /// A key for something that is sealed outside the store. It is the same for as long as the secret key is.
    pub(crate) fn derive(&self, purpose: &str) -> Result<Secret> {
        let (hash, nonce) = (Sha256::digest(purpose), &mut [0; NONCE_BYTES]);
        nonce.iter_mut().zip(hash).for_each(|(byte, from)| *byte = from);
        let stream = self.cipher(true)?.encrypt(&(*nonce).into(), [0; 32].as_slice());
        let stream = stream.map_err(|_| Error::Key("no key could be derived".to_owned()))?;
        Ok(Secret::new(hex::encode(Sha256::digest(stream))))
    }

    fn encrypt(&self, place: &[u8], value: &[u8]) -> Result<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self.cipher(true)?.encrypt(&nonce.into(), Payload { msg: value, aad: place });
        let sealed = sealed.map_err(|_| Error::Key("a value is too large to encrypt".to_owned()))?;
        Ok([nonce.as_slice(), &sealed].concat())
    }

    pub(crate) fn open(&self, place: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
        let cipher = self.cipher(false)?;
        sealed
            .split_first_chunk::<NONCE_BYTES>()
            .and_then(|(nonce, msg)| cipher.decrypt(nonce.into(), Payload { msg, aad: place }).ok())
            .ok_or_else(|| self.mismatch("another key"))
    }

    fn cipher(&self, may_create: bool) -> Result<&XChaCha20Poly1305> {
        if let Some(cipher) = self.cipher.get() {
            return Ok(cipher);
        }
        let path = self.key_file();
        let key = match &self.given {
            Some(key) => Ok(key.expose().to_owned()),
            None => match fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound && may_create && self.shared => {
                    return Err(Error::Key(
                        "credentials are stored encrypted, and with --database the key must be given. Set \
                         BATON_SECRET_KEY, alike on every replica; `openssl rand -hex 32` makes one"
                            .to_owned(),
                    ));
                }
                Err(error) if error.kind() == ErrorKind::NotFound && may_create => create(&self.data, &path),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    return Err(self.mismatch("a key that is missing"));
                }
                read => read,
            },
        };
        let key = key.map_err(|cause| Error::File { path, cause })?;
        if key.trim().chars().count() < MIN_KEY_CHARS {
            return Err(Error::Key(format!(
                "the secret key needs {MIN_KEY_CHARS} characters or more; `openssl rand -hex 32` makes one"
            )));
        }
        Ok(self.cipher.get_or_init(|| XChaCha20Poly1305::new(&Sha256::digest(key.trim()))))
    }

    fn key_file(&self) -> PathBuf {
        self.data.join("secret.key")
    }

    fn mismatch(&self, key: &str) -> Error {
        Error::Key(format!(
            "the stored credentials were encrypted with {key}. Set BATON_SECRET_KEY to the key that \
             wrote them, or restore {}",
            self.key_file().display()
        ))
    }
}

/// The key reaches the disk whole before anything is encrypted with it.
fn create(data: &Path, path: &Path) -> std::io::Result<String> {
    make_private_folder(data)?;
    let key = hex::encode(rand::random::<[u8; 32]>());
    let mut file = tempfile::NamedTempFile::new_in(data)?;
    writeln!(file, "{key}")?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Ok(_) => {}
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return fs::read_to_string(path),
        Err(failure) => return Err(failure.error),
    }
    #[cfg(unix)]
    fs::File::open(data)?.sync_all()?;
    Ok(key)
}
