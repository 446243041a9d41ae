//! Builds an application's pods from its manifest.
