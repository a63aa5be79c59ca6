#!/usr/bin/env bash
# Makes the suite's certificates and stores in the current directory, with openssl and keytool.
set -euo pipefail

password=hunter2-store
key_password=hunter2-key
loopback=subjectAltName=IP:127.0.0.1,DNS:localhost
ca=basicConstraints=critical,CA:TRUE

ec_key() { openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$1.key"; }

# sign NAME SUBJECT ISSUER EXTENSIONS [DAYS]. With no extensions, OpenSSL before 3.2 makes version 1.
sign() {
    local issuer=(-CA "$3.crt" -CAkey "$3.key" -set_serial "$RANDOM") extensions=()
    [[ $3 != "$1" ]] || issuer=(-signkey "$1.key")
    [[ -f $1.key ]] || ec_key "$1"
    [[ -z $4 ]] || { echo -e "$4" >"$1.ext" && extensions=(-extfile "$1.ext"); }
    openssl req -new -key "$1.key" -subj "/CN=$2" |
        openssl x509 -req "${issuer[@]}" "${extensions[@]}" -days "${5:-2}" -out "$1.crt"
    cat "$1.key" "$1.crt" >"$1.pem"
}

sign ca ca ca $ca
sign other-ca other-ca other-ca $ca
sign intermediate intermediate ca $ca
sign broker broker ca $loopback
sign elsewhere elsewhere ca subjectAltName=DNS:kafka.invalid
sign self-signed self-signed self-signed "$loopback\n$ca"
sign expired expired expired "$loopback\n$ca" 0
sign stranger client other-ca ""
sign version1 client ca ""
openssl genpkey -algorithm RSA -out client.key
sign client client intermediate extendedKeyUsage=clientAuth
cat client.crt intermediate.crt >chain.crt
cat client.key chain.crt >client.pem
cat other-ca.crt ca.crt >bundle.crt
mkdir cas && cp ca.crt other-ca.crt cas

encrypt() { openssl pkcs8 -topk8 -in client.key -passout pass:$key_password "$@"; }
encrypt -out aes.key
encrypt -out des3.key -v2 des3 -v2prf hmacWithSHA1
encrypt -out pbe.key -v1 PBE-SHA1-3DES
encrypt -out scrypt.key -scrypt -scrypt_N 16 -scrypt_r 8 -scrypt_p 1
openssl rsa -traditional -in client.key -out pkcs1.key
openssl rsa -traditional -aes256 -passout pass:$key_password -in client.key -out old-cipher.key
openssl ec -in version1.key -out sec1.key
cat aes.key chain.crt >encrypted.pem

export_p12() { openssl pkcs12 -export -in chain.crt -inkey client.key -name client "$@"; }
export_p12 -passout pass:$password -out openssl.p12
export_p12 -passout pass:$password -out openssl-legacy.p12 -legacy
export_p12 -passout pass: -out no-password.p12
openssl pkcs12 -export -nokeys -in bundle.crt -passout pass:$password -out openssl-trust.p12

keytool() { LC_ALL=C.UTF-8 command keytool -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -noprompt "$@"; }
convert() {
    keytool -importkeystore -srckeystore openssl.p12 -srcstorepass $password -srcalias client \
        -destkeystore "$1" -deststoretype "$2" -deststorepass "$3" "${@:4}"
}
trust() { keytool -importcert -file ca.crt -keystore "$1" -storetype "$2" -storepass $password "${@:3}"; }
convert keytool.p12 PKCS12 $password
convert keytool-legacy.p12 PKCS12 $password -J-Dkeystore.pkcs12.legacy
convert keytool.jks JKS $password -destkeypass $key_password
convert unicode.jks JKS hunter2-äö€ -destkeypass hunter2-äö€
trust unicode.jks JKS -storepass hunter2-äö€
trust trust.p12 PKCS12
trust trust-legacy.p12 PKCS12 -J-Dkeystore.pkcs12.legacy
trust trust.jks JKS
