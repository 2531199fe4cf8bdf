# Statically, since the agent runs in images that have no libraries. Only its HMAC is linked.
find_library(SODIUM libsodium.a REQUIRED)

shunter_layer(channel PRIVATE ${SODIUM})
