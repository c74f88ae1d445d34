eddy_layer(net USES eddy_core PRIVATE Boost::url OpenSSL::SSL Threads::Threads)
