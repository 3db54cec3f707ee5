#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| crdvet_fuzz::commands::policies(bytes));
