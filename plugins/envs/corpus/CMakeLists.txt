add_shipped_plugin(envs/corpus PkgConfig::GLIB PkgConfig::JANSSON)
