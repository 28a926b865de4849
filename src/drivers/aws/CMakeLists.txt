millrace_dependency(CURL 7.87 TARGETS CURL::libcurl DEBIAN libcurl4-openssl-dev)
millrace_dependency(OpenSSL TARGETS OpenSSL::Crypto DEBIAN libssl-dev)
millrace_dependency(pugixml TARGETS pugixml::pugixml DEBIAN libpugixml-dev)

target_sources(millrace_objects PRIVATE
  api.cpp
  client.cpp
  consumer.cpp
  credential_process.cpp
  credentials.cpp
  driver.cpp
  encoding.cpp
  format.cpp
  http.cpp
  leases.cpp
  names.cpp
  producer.cpp
  profiles.cpp
  settings.cpp
  signer.cpp
  topology.cpp)
