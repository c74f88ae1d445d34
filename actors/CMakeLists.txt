eddy_layer(actors USES eddy_net ${CAF_CORE} ONE_UNIT graph runtime server)
