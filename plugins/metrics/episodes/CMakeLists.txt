add_shipped_plugin(metrics/episodes PkgConfig::JANSSON)
