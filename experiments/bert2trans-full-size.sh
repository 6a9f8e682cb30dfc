#!/usr/bin/env bash
# Every model of Bert2trans's tables at the sizes of its Table II, trained and then tested. Run it again to resume.
#     experiments/bert2trans-full-size.sh DATA OUT
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")

run() {
    local set=$1 name=$2
    shift 2
    conversant train --preset "$set" --out "$out/$set-$name" --resume "$@"
    conversant eval "$here/bert2trans-$set.toml" --data "$data" --model "$out/$set-$name" --out "$out/$set-$name-test"
}

cmu_dog=(--data "$data/cmu-dog/cmu_dog.tar.gz" --format cmu-dog)
run cmu-dog transformer "${cmu_dog[@]}" --baseline transformer
run cmu-dog wizard-transformer "${cmu_dog[@]}" --baseline wizard-transformer
run cmu-dog b "${cmu_dog[@]}"
run cmu-dog deliberation "${cmu_dog[@]}" --deliberation

# For the paper's own corpus, change the path and the format to `ubuntu`, here and in bert2trans-ubuntu.toml.
ubuntu=(--data "$data/ubuntu/irc-disentanglement.tar.gz" --format ubuntu-irc)
ubuntu+=(--glossary "$data/manpages/whatis.derived.tsv")
run ubuntu transformer "${ubuntu[@]}" --baseline transformer
run ubuntu transformer-copy "${ubuntu[@]}" --baseline transformer-copy
run ubuntu a "${ubuntu[@]}" --decoder a
run ubuntu b "${ubuntu[@]}"
