"""The claims of the sources, each with its proof or its evidence. Import them as ``mkc_symbolic.proofs.NAME``.

``s3_*`` and ``s4_*`` follow the sections of the paper, ``lecture_*`` the lecture, and ``extension_*`` go beyond both.
The other files hold what several of them share. The general lemmas, which ``derive`` uses too, are proved in
mkc_symbolic/theory/. The folder is flat because saved notebooks import its files by these names.
"""
