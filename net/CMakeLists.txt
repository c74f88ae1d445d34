eddy_layer(net USES eddy_core
           PRIVATE Boost::url OpenSSL::SSL PkgConfig::cares PkgConfig::nghttp2 Threads::Threads
           ONE_UNIT http http1 loop socket tls)
# Beast asserts that a body's last chunk arrives with more of its trailer than a peer need send at
# once. Without NDEBUG, that would let any caller end the process.
target_compile_definitions(eddy_net PRIVATE BOOST_DISABLE_ASSERTS)
