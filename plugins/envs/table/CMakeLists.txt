pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libdeflate libzip zlib)
add_shipped_plugin(envs/table Sabir::sheet PkgConfig::GLIB PkgConfig::ZIP)
