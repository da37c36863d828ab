title: Who Spoke When
author: The diarlib authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build]

repository:
  url: https://github.com/diarlib/diarlib  # set this before publishing: every address follows from it
  branch: main
  path_to_book: book
html:
  use_repository_button: true
launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org
  colab_url: https://colab.research.google.com

execute:
  execute_notebooks: force  # a cache would not see a change in diarlib
  timeout: 120
  stderr_output: warn

parse:
  myst_enable_extensions: [dollarmath]

sphinx:
  recursive_update: true
  local_extensions: {publishing: .}
  config:
    myst_heading_anchors: 3
    extensions:  # Jupyter Book's own list without Thebe, whose script fails on every page
      - jupyter_book
      - myst_nb
      - publishing
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_exercise
      - sphinx_external_toc
      - sphinx_togglebutton
    autodoc_member_order: bysource
    autodoc_typehints: none
    python_use_unqualified_type_names: true
    default_role: literal
    napoleon_use_ivar: true
    exercise_style: solution_follow_exercise
    html_context: {default_mode: auto}
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_static_path: [_static]
    html_css_files: [book.css]
    nb_execution_show_tb: true
    nb_merge_streams: true
    # A page has no Python behind it: show a slider's frames, and load no widget code.
    nb_mime_priority_overrides: [[html, text/html, 0]]
    nb_ipywidgets_js: {}
    html_theme_options:
      navbar_persistent: []  # else there are two search bars, and the phone menu is dead
