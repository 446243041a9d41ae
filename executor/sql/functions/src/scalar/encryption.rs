//! AES. A result starts with its initialisation vector, if its mode has one.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::{U12, U16};
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit,
};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::AesGcm;
use aes_gcm::aead::{Aead, Payload};
use arrow::array::ArrayRef;
use datafusion_common::Result;

use crate::error::{error, refuse};
use crate::kernel::Input;
use crate::registry::{Family, computed};

pub const FAMILY: Family = (
    "Hashes and encryption",
    &[
        computed(
            "aes_encrypt(binary, binary, string = 'GCM', string = 'DEFAULT', binary = '', binary = '') -> binary",
            |input| run(input, true),
        )
        .volatile(),
        computed(
            "aes_decrypt|try_aes_decrypt(binary, binary, string = 'GCM', string = 'DEFAULT', binary = '') -> binary",
            |input| run(input, false),
        ),
    ],
);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

struct Operation<'a> {
    encrypts: bool,
    mode: Mode,
    key: &'a [u8],
    start: &'a [u8],
    payload: Payload<'a, 'a>,
}

fn run(input: &Input, encrypts: bool) -> Result<ArrayRef> {
    let bytes = |index| input.reader::<&[u8]>(index);
    let (messages, keys, starts, extras) =
        (bytes(0)?, bytes(1)?, bytes(4)?, bytes(input.arrays.len() - 1)?);
    let (modes, paddings) = (input.reader::<&str>(2)?, input.reader::<&str>(3)?);
    input.each_row(|row| {
        let (mode, payload) = (
            mode(modes.get(row)?, paddings.get(row)?),
            Payload { msg: messages.get(row)?, aad: extras.get(row)? },
        );
        let (key, start) = (keys.get(row)?, starts.get(row)?);
        Some(
            input.rules.mode.rescue(
                mode.and_then(|mode| Operation { encrypts, mode, key, start, payload }.run()),
            ),
        )
    })
}

fn mode(name: &str, padding: &str) -> Result<Mode> {
    match (name.to_uppercase().as_str(), padding.to_uppercase().as_str()) {
        ("ECB", "PKCS" | "DEFAULT") => Ok(Mode::Ecb),
        ("CBC", "PKCS" | "DEFAULT") => Ok(Mode::Cbc),
        ("GCM", "NONE" | "DEFAULT") => Ok(Mode::Gcm),
        _ => refuse(
            "UNSUPPORTED_FEATURE.AES_MODE",
            format!("There is no AES-{name} with the padding {padding}."),
        ),
    }
}

impl Operation<'_> {
    fn run(self) -> Result<Vec<u8>> {
        let (length, random) = ([0, 16, 12][self.mode as usize], rand::random::<[u8; 16]>());
        let failed = || {
            error(
                "INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR",
                "The input does not decrypt with this key.",
            )
        };
        let (start, msg) = match (self.encrypts, self.start.len()) {
            _ if self.mode != Mode::Gcm && !self.payload.aad.is_empty() => {
                return refuse(
                    "UNSUPPORTED_FEATURE.AES_MODE_AAD",
                    "Only GCM takes additional data.",
                );
            }
            (false, _) => self.payload.msg.split_at_checked(length).ok_or_else(failed)?,
            (true, 0) => (&random[..length], self.payload.msg),
            (true, given) if given == length => (self.start, self.payload.msg),
            _ if length == 0 => {
                return refuse(
                    "UNSUPPORTED_FEATURE.AES_MODE_IV",
                    "ECB takes no initialisation vector.",
                );
            }
            _ => {
                let message =
                    format!("This mode takes an initialisation vector of {length} bytes.");
                return refuse("INVALID_PARAMETER_VALUE.AES_IV_LENGTH", message);
            }
        };
        let operation =
            Operation { start, payload: Payload { msg, aad: self.payload.aad }, ..self };
        let result = match operation.key.len() {
            16 => operation.with::<Aes128>(),
            24 => operation.with::<Aes192>(),
            32 => operation.with::<Aes256>(),
            other => {
                let message = format!("A key has 16, 24 or 32 bytes, not {other}.");
                return refuse("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", message);
            }
        };
        Ok([if self.encrypts { start } else { &[] }, &result.ok_or_else(failed)?].concat())
    }

    fn with<C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit>(
        self,
    ) -> Option<Vec<u8>> {
        let Self { encrypts, key, start, payload, .. } = self;
        let gcm = || AesGcm::<C, U12>::new_from_slice(key).ok();
        match (self.mode, encrypts) {
            (Mode::Gcm, true) => gcm()?.encrypt(start.try_into().ok()?, payload).ok(),
            (Mode::Gcm, false) => gcm()?.decrypt(start.try_into().ok()?, payload).ok(),
            (Mode::Cbc, true) => Some(
                cbc::Encryptor::<C>::new_from_slices(key, start)
                    .ok()?
                    .encrypt_padded_vec::<Pkcs7>(payload.msg),
            ),
            (Mode::Cbc, false) => cbc::Decryptor::<C>::new_from_slices(key, start)
                .ok()?
                .decrypt_padded_vec::<Pkcs7>(payload.msg)
                .ok(),
            (Mode::Ecb, true) => Some(
                ecb::Encryptor::<C>::new_from_slice(key)
                    .ok()?
                    .encrypt_padded_vec::<Pkcs7>(payload.msg),
            ),
            (Mode::Ecb, false) => ecb::Decryptor::<C>::new_from_slice(key)
                .ok()?
                .decrypt_padded_vec::<Pkcs7>(payload.msg)
                .ok(),
        }
    }
}
