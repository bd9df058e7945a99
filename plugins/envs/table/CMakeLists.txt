pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive)
add_shipped_plugin(envs/table Sabir::sheet PkgConfig::ARCHIVE PkgConfig::GLIB)
