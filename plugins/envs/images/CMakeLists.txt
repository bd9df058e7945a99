pkg_check_modules(JPEG REQUIRED IMPORTED_TARGET libjpeg)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
add_shipped_plugin(envs/images Sabir::sheet PkgConfig::DEFLATE PkgConfig::EXIF PkgConfig::GLIB PkgConfig::JPEG PkgConfig::PNG)
