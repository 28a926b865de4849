# shellcheck shell=bash disable=SC2154 # scripts/brokers sets the variables.
# ActiveMQ Classic from Debian. Ports: STOMP, +1 OpenWire for JMS clients, +2 the guarded broker, +3 its TLS,
# and +4 its TLS that demands a client certificate.

# The package holds the service, and links to jars that the library packages install.
unpack_activemq() {
    unpack_packages activemq
    ln -s /usr/share/java usr/share/java
}

install_activemq() {
    install_certs
    install_packages default-jre-headless libactivemq-java libgeronimo-jacc-1.1-spec-java liblog4j1.2-java
    provide brokers/activemq unpack_activemq
}

launch_activemq() {
    local installed=$home/activemq/usr/share/activemq
    cat >log4j.properties <<END
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
END
    openssl pkcs12 -export -in "$certs/server.pem" -inkey "$certs/server.key" -passout pass:millrace -out server.p12
    openssl pkcs12 -export -in "$certs/client.pem" -inkey "$certs/client.key" -passout pass:millrace -out trusted.p12
    spawn server java -Xmx1g -Djava.net.preferIPv4Stack=true -Dactivemq.home="$installed" -Dactivemq.base="$dir" \
        -Dactivemq.conf="$dir" -Dactivemq.data="$dir/data" -Dstomp.port="$port" -Djms.port=$((port + 1)) \
        -Dguarded.port=$((port + 2)) -Dtls.port=$((port + 3)) -Dmutual.port=$((port + 4)) \
        -jar "$installed/bin/activemq.jar" start "xbean:file:$recipes/activemq.xml"
}

url_activemq() { echo "stomp://127.0.0.1:$port"; }
activemq_jms_url() { echo "tcp://127.0.0.1:$((port + 1))"; }
activemq_guarded_url() { echo "stomp://guest:guest@127.0.0.1:$((port + 2))"; }
activemq_tls_url() { echo "stomp+ssl://guest:guest@localhost:$((port + 3))?ca_file=$certs/ca.pem"; }
