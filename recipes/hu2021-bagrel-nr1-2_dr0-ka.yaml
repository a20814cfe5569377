# Hu et al. (2021), Table 3, BRE+KA: AUC .932, attention accuracy .857, valid only .936, noisy only .560.
# The paper gives no settings. These are those of its released script, which is for NYT-FB60K.
# bagre embed bagrel/kg.tsv -o vectors
# bagre train recipes/hu2021-bagrel-nr1-2_dr0-ka.yaml --entity_embeddings vectors
method: ka
dataset_name: bagrel
dataset_config_name: nr1-2_dr0
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 128
max_bag_size: 30
max_length: 100
classifier_dropout: 0.5
warmup_steps: 500
num_train_epochs: 15
learning_rate: 3e-5
allow_leaked_pairs: true  # the paper's graph keeps the edges between test pairs
head_learning_rate: 3e-5
