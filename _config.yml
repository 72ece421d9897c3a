title: Cell migration and spheroid growth
author: The cellmig developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, notebooks]

execute:
  execute_notebooks: "off"  # publishing/execution.py runs the chapters, side by side, before Sphinx reads them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath, substitution]

bibtex_bibfiles: [chapters/reference/methods.bib, chapters/reference/scratch.bib, chapters/reference/spheroid.bib, chapters/reference/study.bib]

html:
  home_page_in_navbar: true

launch_buttons:
  binderhub_url: ""  # publishing/downloads.py adds a button that opens the notebook, and not its source

sphinx:
  extra_extensions: [sphinx_exercise, sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    publishing.api: .
    publishing.commands: .
    publishing.downloads: .
    publishing.execution: .
    publishing.tidy: .
  config:
    nb_merge_streams: true
    nb_output_stderr: error
    nb_render_markdown_format: myst
    myst_heading_anchors: 3
    default_role: literal
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    add_module_names: false
    html_static_path: [chapters/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    bibtex_reference_style: author_year
