import requests


def rate():
    return requests.get("https://api.example.com/v1/rates").json()["usd"] * 2
