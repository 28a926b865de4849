# shellcheck shell=bash disable=SC2154 # scripts/brokers sets the variables.
# RabbitMQ 3.10 from Debian, and 4.x from conda-forge. Ports: AMQP, +1 TLS, +2 Erlang distribution, +3 epmd.

certs=$home/certs

# issue_certificate FILE SUBJECT OPENSSL_ARG...
issue_certificate() {
    quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 -config /dev/null \
        -keyout "$1.key" -out "$1.pem" -subj "/CN=$2" "${@:3}"
}

make_certs() {
    install_packages openssl
    issue_certificate ca "Millrace test CA" -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
    # With no address in the certificate, connecting to 127.0.0.1 tests the check of the host name.
    issue_certificate server localhost -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost
    issue_certificate client guest -CA ca.pem -CAkey ca.key -addext extendedKeyUsage=clientAuth
    rm ca.key
}

install_certs() { provide brokers/certs make_certs; }

# Erlang is unpacked too, because installing it enables epmd on every interface.
unpack_rabbitmq3() {
    install_packages libssl3 libsystemd0 libtinfo6 zlib1g
    unpack_packages rabbitmq-server \
        erlang-{asn1,base,crypto,eldap,inets,mnesia,os-mon,parsetools,public-key,runtime-tools,ssl,syntax-tools,tools,xmerl}
    # shellcheck disable=SC2016 # The variable is for the edited script.
    sed -i 's|ROOTDIR=/usr/lib/erlang|ROOTDIR=$(dirname "$progdir")|' usr/lib/erlang/bin/erl
}

install_rabbitmq3() {
    install_certs
    provide brokers/rabbitmq3 unpack_rabbitmq3
}

install_rabbitmq4() {
    install_certs
    provide brokers/rabbitmq4 conda_forge rabbitmq-server=4
}

rabbitmq_environment() {
    case $name in
    rabbitmq3) PATH=$home/$name/usr/lib/rabbitmq/bin:$home/$name/usr/lib/erlang/bin:$PATH ;;
    rabbitmq4) PATH=$home/$name/env/lib/rabbitmq/sbin:$home/$name/env/bin:$PATH ;;
    esac
    export HOME=$dir LANG=C.UTF-8 ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((port + 3))
    export RABBITMQ_NODENAME=r$port@localhost RABBITMQ_DIST_PORT=$((port + 2))
    export RABBITMQ_CONFIG_FILE=$dir/rabbitmq.conf RABBITMQ_CONFIG_FILES=$dir/none RABBITMQ_CONF_ENV_FILE=$dir/none
    export RABBITMQ_ADVANCED_CONFIG_FILE=$dir/advanced.config RABBITMQ_ENABLED_PLUGINS_FILE=$dir/enabled_plugins
    export RABBITMQ_MNESIA_BASE=$dir/data RABBITMQ_LOG_BASE=$dir/log
    # Schedulers that spin, or are bound to cores, take time from the tests.
    export RABBITMQ_SCHEDULER_BIND_TYPE=u
    export ERL_FLAGS="+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
}

launch_rabbitmq() {
    rabbitmq_environment
    cat >rabbitmq.conf <<END
listeners.tcp.1 = 127.0.0.1:$port
listeners.ssl.1 = 127.0.0.1:$((port + 1))
distribution.listener.interface = 127.0.0.1
ssl_options.cacertfile = $certs/ca.pem
ssl_options.certfile = $certs/server.pem
ssl_options.keyfile = $certs/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
END
    # By default, a delay that comes due while the broker is starting is 3 minutes late, which would look like a loss.
    echo '[{rabbit, [{dead_letter_worker_publisher_confirm_timeout, 10000}]}].' >advanced.config
    echo '[].' >enabled_plugins
    spawn epmd epmd -address 127.0.0.1 -port $((port + 3))
    spawn server rabbitmq-server
}

launch_rabbitmq3() { launch_rabbitmq; }
launch_rabbitmq4() { launch_rabbitmq; }

url_rabbitmq3() { echo "amqp://guest:guest@127.0.0.1:$port/"; }
url_rabbitmq4() { url_rabbitmq3; }
rabbitmq_tls_url() { echo "amqps://guest:guest@localhost:$((port + 1))/?ca_file=$certs/ca.pem"; }
