find_package(pugixml REQUIRED)

eddy_layer(formats USES eddy_core PRIVATE Boost::url PkgConfig::re2 pugixml::pugixml)
