"""Chat templates that use what published ones do, and what apply_chat_template makes of them."""

import json
from typing import Any

from common import folder
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer

TOOL = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "Is it <hot> & 'dry' in Zürich?\n🙂\x7f",
        "parameters": {"z": [1, 2.0, 1e-07, 1e22, -0.5, True, None], "a": {}, "m": []},
    },
}
CALL = {"role": "assistant", "content": None, "tool_calls": [{"name": "weather", "arguments": {"z": 1, "a": "b"}}]}
MESSAGES = [
    {"role": "system", "content": " Be brief. "},
    {"role": "user", "content": "{{ 7 * 7 }} {% raw %} <b>é</b>"},
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\nIt is 49.", "reasoning": "why"},
    CALL,
    {"role": "tool", "content": "sunny"},
]
TEMPLATES = [
    "{{ {'b': 1, 'a': 2} | tojson }}{% for m in messages %}{{ loop.previtem.role if loop.previtem }}{% endfor %}",
    "{{ bos_token }}{% for m in messages %}\n{{ m.content.strip() if m.content }}\n  {% endfor %}\n{{ eos_token }}\n",
    "{%- for m in messages -%}\r\n <{{ m['role'] | upper }}>\r\n{{ m.content | trim }}\r\n{% endfor %}",
    "{% if add_generation_prompt %}go{% endif %}{{ pad_token }}{{ unk_token }}{{ image_token }}{{ documents }}",
    "{{ tools | tojson }}{{ tools | tojson(indent=2) }}{{ tools | tojson(true) }}{{ tools | tojson(indent='\t') }}",
    "{{ tools | tojson(separators=(',', ':'), sort_keys=true, ensure_ascii=false, indent=none) }}",
    "{{ messages | tojson }} {{ messages[3].tool_calls }} {{ messages[3].tool_calls[0].arguments | string }}",
    "{% for k, v in messages[3].tool_calls[0].arguments.items() %}{{ k }}={{ v }},{% endfor %}{{ true }}{{ none }}",
    "{% for k, v in messages[3].tool_calls[0].arguments | items %}{{ k }}{% endfor %}{{ messages[0].get('x', 1) }}",
    "{% for m in messages %}\n  {%- generation %}\n{% set x = 1 %}{{ m.role }} {% endgeneration -%} {{ x }}{% endfor %}",
    "{{ enable_thinking is defined and enable_thinking is false }}{{ strftime_now('%Y') | length }}{{ name }}",
    (
        "{% set ns = namespace(last=-1) %}{% for m in messages[::-1] %}{% if m.role == 'user' %}"
        "{% set ns.last = messages | length - 1 - loop.index0 %}{% break %}{% endif %}{% endfor %}{{ ns.last }}"
    ),
    "{{ messages[2].content.split('</think>')[-1].lstrip('\n') }}{{ messages[2].content.startswith(('a', '<t')) }}",
    "{% macro show(x, end='.') %}{{ x.role | capitalize }}{{ end }}{% endmacro %}{{ show(messages[-1]) }}",
    (
        "{% for x in [tools, documents, missing, 'a', messages[0], 1] %}{{ x is iterable }}{{ x is sequence }}"
        "{{ x is mapping }}{{ x is string }}{{ x is none }} {% endfor %}"
    ),
    "{{ messages | selectattr('role', 'equalto', 'user') | map(attribute='content') | list | join(', ') }}",
    "{{ messages[0].tool_calls | length }}{{ 'tool_calls' in messages[3] }}{{ messages[3].content | default('-') }}",
    "{{ 'a' ~ 1 ~ none }}{{ '%s-%d' | format('a', 2) }}{{ '{}!'.format('b') }}{{ 7 // 2 }}{{ 'a\nb' | indent(2) }}",
]
NAMED = [{"name": "default", "template": "plain"}, {"name": "tool_use", "template": "with tools"}]

CASES: list[dict[str, Any]] = [{"tokenizer_config.json": {"chat_template": template}} for template in TEMPLATES]
CASES += [
    {"tokenizer_config.json": {"chat_template": NAMED}},
    {"tokenizer_config.json": {"chat_template": "inline"}, "chat_template.jinja": "file {{ eos_token }}\n"},
    {"chat_template.jinja": "plain", "additional_chat_templates/tool_use.jinja": "with tools"},
]
SPECIAL = {"bos_token": {"content": "<s>"}, "eos_token": "</s>", "image_token": "<image>"}
VARIABLES = {"enable_thinking": False, "name": "{{ x }}"}

results = []
for number, files in enumerate(CASES):
    path = folder(str(number))
    Tokenizer(models.WordLevel({"a": 0}, unk_token="a")).save(str(path / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast"} | files.get("tokenizer_config.json", {})
    for name, content in (files | {"special_tokens_map.json": SPECIAL, "tokenizer_config.json": settings}).items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    render = AutoTokenizer.from_pretrained(path).apply_chat_template
    transcript = render(MESSAGES, tokenize=False)
    prompt = render(MESSAGES, tools=[TOOL], add_generation_prompt=True, tokenize=False, **VARIABLES)
    results.append({"transcript": transcript, "prompt": prompt})

# As text, since the order of their keys matters.
chat = {
    "messages": [json.dumps(message) for message in MESSAGES],
    "tool": json.dumps(TOOL),
    "variables": VARIABLES,
    "results": results,
}
(folder("") / "answers.json").write_text(json.dumps(chat))
