# The demo's config file. Outside the demo, it answers UNKNOWN until you send events for its group and
# unit, and its public channel needs a key to be set:
#   echo "ADMIN_KEYS=$(openssl rand -hex 24)" >> .env
#   CONFIG_FILE=examples/freshstock.yaml npm start
channels:
  uk-web: # served at /storefront/uk-web
    public: true # to anyone, from any origin
    unitOfMeasure: EACH
    maxQuantity: 10 # shoppers never learn of more than this
    lowStockAt: 5
    shipping:
      distributionGroupId: UK-WEB
    pickup:
      storesFile: stores.csv # beside this file
    entity: { type: Product, key: id } # lets a Federation gateway add Product.stock
