title: Cell migration and spheroid growth
author: The cellmig developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build]

execute:
  execute_notebooks: inline  # lets the prose quote computed values, and never serves a stale cache
  timeout: 1200

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [chapters/reference/scratch.bib, chapters/reference/spheroid.bib]

html:
  home_page_in_navbar: true

sphinx:
  extra_extensions: [sphinx_exercise, sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    tidy: chapters/_extensions
  config:
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_eval_name_regex: ".+"
    nb_merge_streams: true
    nb_output_stderr: error
    nb_render_markdown_format: myst
    myst_heading_anchors: 3
    default_role: literal
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    add_module_names: false
    html_static_path: [chapters/_static]
    html_css_files: [book.css]
    bibtex_reference_style: author_year
