# shellcheck shell=bash disable=SC2154 # scripts/brokers sets the variables.
# fauxqs, an emulator of SQS and SNS, on one port.

fetch_sqs() { quietly npm install --prefix . --ignore-scripts --no-audit --no-fund fauxqs@1.9.2; }

install_sqs() {
    install_node
    provide brokers/sqs fetch_sqs
}

launch_sqs() {
    # Node looks for modules beside the script.
    cp "$recipes/fauxqs.mjs" .
    ln -sfn "$home/sqs/node_modules" node_modules
    spawn server node fauxqs.mjs "$port"
}

url_sqs() { echo "sqs://us-east-1?endpoint=http://127.0.0.1:$port"; }

aws_environment() {
    local variable
    for variable in "${!AWS_@}"; do echo "unset $variable"; done
    cat <<END
export AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://127.0.0.1:$port
export AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:$((port + 9))
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
END
}

# moto is a slower emulator that checks signatures and rights. The tests that need it run it themselves.
fetch_moto() {
    /usr/bin/python3 -m venv .
    quietly bin/pip install --disable-pip-version-check --no-compile boto3==1.45.11 moto==5.2.7 flask flask-cors
}

aws_python() {
    install_packages python3-venv
    provide brokers/moto fetch_moto
    eval "$(aws_environment)"
    exec "$home/moto/bin/python" "$@"
}
