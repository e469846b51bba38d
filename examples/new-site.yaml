# A site that Sunto does not know. Put in its address and selectors, try them with `pipeline extract`, and then:
#   pipeline run datasets --config examples/new-site.yaml --crawl gazzetta
sites:
  gazzetta:
    origin: https://www.gazzetta.example
    articles: /notizie/[\w-]+$
    eras:
      2024: { summary: p.sommario, body: div.articolo, date: time }
crawl: { limit: 500 }
