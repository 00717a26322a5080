#!/bin/sh
# Takes the official image's mounts and writes its result files, with made-up figures.
# A word in an answer makes it misbehave. It fails on the names and labels that the real one fails on.
cd /workspace || exit 9
[ "$*" = "--config configs/run.yaml" ] || exit 9
answers=data_md/predictions
if grep -q LOOK_AROUND $answers/*; then
  for file in gt/OmniDocBench.json configs/run.yaml $answers/new result/new; do
    (: >>$file) 2>/dev/null && echo "writable $file"
  done
  echo "network cards: $(grep -c eth /proc/net/dev)"
  env
  cat gt/OmniDocBench.json configs/run.yaml $answers/*.md
  exit 0
fi
fail() { printf 'Traceback (most recent call last):\n%s\nDone.\n' "$1"; exit 0; }
count() { grep -c "$1" gt/OmniDocBench.json; }
[ "$(count '"image_path": ".*\.\(jpg\|png\)"')" = "$(count '"image_path"')" ] || fail "ValueError: image name"
[ "$(count '"anno_id"')" = "$(count '"category_type"')" ] || fail "KeyError: 'anno_id'"
[ "$(count '"relation_type"')" = "$(count '"source_anno_id"')" ] || fail "KeyError: 'relation_type'"
[ "$(count '"text": "')" -ge "$(count ': "text_block"')" ] || fail "KeyError: 'text'"
[ "$(count '"html": "')" -ge "$(count ': "table"')" ] || fail "KeyError: 'html'"
grep -q RAISE $answers/* && fail "RecursionError: maximum recursion depth exceeded"
grep -q HUNGRY $answers/* && fail MemoryError
grep -q KILLED $answers/* && exit 137
grep -q STALL $answers/* && trap '' TERM INT && sleep 300
grep -q SILENT $answers/* && exit 0
grep -q CRASH $answers/* && exit 139

edit=0.25 score=0.5
[ -n "$(cat $answers/*)" ] || edit=1 score=0
grep -q "answer is right" $answers/* && edit=0 score=1
cdm=$score
[ -n "$BROKEN_TEX" ] && cdm=0
count=0 edits="" samples=""
for file in $answers/*.md; do
  page="\"$(basename "$file" .md).png\""
  count=$((count + 1))
  edits="${edits:+$edits,}$page:$edit"
  samples="${samples:+$samples,}{\"image_name\":$page,\"metric\":{\"TEDS\":$score,\"TEDS_structure_only\":$score,\"CDM\":$cdm}}"
done
out=result/predictions_quick_match
echo '{"system":{"python_version":"3.10.16"},"load":NaN}' >${out}_runtime_environment.json
echo "Python 3.10.16" >${out}_runtime_environment.log
totals=""
for element in text_block reading_order table display_formula; do
  echo "{$edits}" >${out}_${element}_per_page_edit.json
  echo "[$samples]" >${out}_${element}_result.json
  totals="$totals\"$element\":{\"all\":{\"Edit_dist\":{\"ALL_page_avg\":$edit}},
    \"page\":{\"TEDS\":{\"ALL\":$score},\"TEDS_structure_only\":{\"ALL\":$score},\"CDM\":{\"ALL\":$cdm}}},"
done
echo "{$totals\"match_debug\":{\"page_count\":$count,\"text_match_fallback_pages\":{}}}" >${out}_metric_result.json
