pkg_check_modules(JPEG REQUIRED IMPORTED_TARGET libjpeg)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
add_shipped_plugin(envs/images Sabir::sheet PkgConfig::EXIF PkgConfig::GLIB PkgConfig::JPEG PkgConfig::PNG)
